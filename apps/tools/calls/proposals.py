"""What a call would send, and the terms on which a person agrees to it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apps.activity.models import Call
from apps.tools.catalogue import LiveTool
from apps.tools.credentials import auth_without_secrets
from apps.workspaces.models import Workspace
from konektor.services import jsontext
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, FrozenRequest

# Besides the request itself, a change to one of these voids a tool's cards.
_GOVERNING = (
    "is_write",
    "effective_mode",
    "mtls_profile",
    "retries",
    "failed_when",
    "unknown_when",
)


@dataclass(frozen=True, slots=True)
class Proposal:
    arguments: dict[str, Any]  # What the model or the caller chose.
    customer: Mapping[str, Any]
    request: FrozenRequest

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Proposal":
        request = data["request"] | {"headers": [tuple(h) for h in data["request"]["headers"]]}
        return cls(data["arguments"], data["customer"], FrozenRequest(**request))

    def as_json(self) -> dict[str, Any]:
        request = self.request
        parts = {name: getattr(request, name) for name in ("method", "url", "headers", "body")}
        return {"arguments": self.arguments, "customer": self.customer, "request": parts}


def identity_of(workspace: Workspace, call: Call) -> CallIdentity:
    return CallIdentity(str(call.pk), workspace.slug)


def propose(
    workspace: Workspace,
    tool: PreparedTool,
    call: Call,
    arguments: Any,
    customer: Mapping[str, Any],
) -> Proposal:
    checked = tool.check_arguments(arguments)
    return Proposal(checked, customer, tool.freeze(checked, identity_of(workspace, call)))


def shown_request(workspace: Workspace, tool: LiveTool, proposal: Proposal) -> dict[str, Any]:
    return tool.prepared.show(proposal.request, auth_without_secrets(workspace, tool.definition))


def terms_of(tool: LiveTool, shown: Mapping[str, Any]) -> str:
    """Holds no credential, so rotating one changes nothing."""
    definition = tool.definition
    rules = [getattr(definition, name) for name in _GOVERNING]
    terms = [shown, rules, definition.auth.kind, definition.auth.profile]
    return hashlib.sha256(jsontext.dump_bytes(terms)).hexdigest()
