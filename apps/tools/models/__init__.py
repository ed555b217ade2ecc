from apps.tools.models.approvals import Approval, ApprovalStatus
from apps.tools.models.code_runs import CodeRun
from apps.tools.models.profiles import AuthProfile, CertificateProfile, StoredToken
from apps.tools.models.tools import Circuit, Quota, Tool

__all__ = [
    "Approval",
    "ApprovalStatus",
    "AuthProfile",
    "CertificateProfile",
    "Circuit",
    "CodeRun",
    "Quota",
    "StoredToken",
    "Tool",
]
