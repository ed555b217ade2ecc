"""What a call would send, and the terms on which a person agrees to it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apps.activity.models import Call
from apps.tools.catalogue import LiveTool, catalogue_of
from apps.tools.credentials import auth_without_secrets
from apps.workspaces.models import Workspace
from konektor.services import jsontext
from konektor.services.executor.code.tools import code_digest
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, FrozenRequest
from konektor.services.policy.customers import Customer, bound_values

# Besides the request itself, a change to one of these voids a tool's cards.
_GOVERNING = {
    "rules",
    "owner_rule",
    "lookup",
    "retries",
    "failed_when",
    "unknown_when",
    "mtls_profile",
}


@dataclass(frozen=True, slots=True)
class Proposal:
    arguments: dict[str, Any]  # What the model or the caller chose.
    values: dict[str, Any]  # Those, and the ones that come from the customer.
    customer: Customer
    request: FrozenRequest
    record: Any = None  # What its look-up showed.

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Proposal":
        request = data["request"] | {"headers": [tuple(h) for h in data["request"]["headers"]]}
        return cls(
            data["arguments"],
            data["values"],
            data["customer"],
            FrozenRequest(**request),
            data["record"],
        )

    def as_json(self) -> dict[str, Any]:
        request = {name: getattr(self.request, name) for name in FrozenRequest.__slots__}
        return {name: getattr(self, name) for name in Proposal.__slots__} | {"request": request}


def identity_of(workspace: Workspace, call: Call) -> CallIdentity:
    return CallIdentity(str(call.sent_as or call.pk), workspace.slug)


def propose(
    workspace: Workspace, tool: PreparedTool, call: Call, arguments: Any, customer: Customer
) -> Proposal:
    bound = bound_values(tool.definition, customer)
    checked = tool.check_arguments(arguments)
    values = tool.check_arguments(checked | bound, with_sources=True) if bound else checked
    return Proposal(checked, values, customer, tool.freeze(values, identity_of(workspace, call)))


def shown_request(workspace: Workspace, tool: LiveTool, proposal: Proposal) -> dict[str, Any]:
    return tool.prepared.show(proposal.request, auth_without_secrets(workspace, tool.definition))


def terms_of(workspace: Workspace, tool: LiveTool, shown: Mapping[str, Any]) -> str:
    """Holds no credential, so rotating one changes nothing."""
    definition = tool.definition
    read = catalogue_of(workspace).find(definition.lookup.tool) if definition.lookup else None
    terms = [
        shown,
        definition.model_dump(include=_GOVERNING),
        (definition.is_write, definition.effective_mode),
        (definition.auth.kind, definition.auth.profile),
        [one.currency for one in definition.parameters if one.currency],
        read.definition.owner_rule if read else "",
    ]
    return hashlib.sha256(jsontext.dump_bytes(terms)).hexdigest()


def code_terms(definition: ToolDefinition) -> str:
    """What must stay the same for a code tool's run to go on."""
    terms = [
        code_digest(definition),
        definition.model_dump(include=_GOVERNING),
        definition.effective_mode,
    ]
    return hashlib.sha256(jsontext.dump_bytes(terms)).hexdigest()
