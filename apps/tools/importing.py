"""An import as staff see it, without its secrets, and saving the operations that they pick."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.db import transaction

from apps.tools.importers import read_import
from apps.tools.importers.drafts import PLACEHOLDER_SERVER
from apps.tools.importers.results import Candidate, Choice
from apps.tools.importing_sources import Source
from apps.tools.models import Tool
from apps.tools.saving import save_tool
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope, Workspace
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.lifting import lift_secrets
from konektor.services.executor.secrets import filled_pairs, split_secrets, with_secrets
from konektor.services.executor.urls import split_url
from konektor.services.net.egress import AddressRefused, origin_of

FORMATS = {
    "curl": "cURL command",
    "openapi": "OpenAPI file",
    "wsdl": "WSDL file",
    "json": "Tool JSON",
}

Choices = Mapping[str, Choice]  # By the name of the input.


@dataclass(frozen=True, repr=False)
class Offer:
    """One operation, built with staff's choices."""

    candidate: Candidate
    definition: ToolDefinition  # With its secrets left blank.
    secrets: dict[str, str]  # Those that were in the pasted text, by slot.
    base_url: str  # The start of its address, which staff may replace.

    @property
    def needs_address(self) -> bool:
        return self.base_url.startswith(PLACEHOLDER_SERVER) and any(
            PLACEHOLDER_SERVER in note for note in self.candidate.notes
        )

    def described(self, name: str, description: str) -> "Offer":
        words = {"name": name or self.definition.name, "description": description}
        return replace(self, definition=self.definition.model_copy(update=words))

    def lifted(self) -> "Offer":
        """With the credentials that were pasted in its body among its secrets."""
        definition, secrets = split_secrets(lift_secrets(self.definition))
        return replace(self, definition=definition, secrets=self.secrets | secrets)

    def inputs(self) -> list[dict[str, Any]]:
        hidden = list(self.secrets.values())
        return [
            vars(each) | ({"example": None} if str(each.example).strip() in hidden else {})
            for each in self.candidate.inputs
        ]


@dataclass(frozen=True, repr=False)
class Shared:
    """What staff enter once for all the operations that they pick."""

    base_url: str = ""  # Blank leaves each its own.
    auth: Mapping[str, Any] | None = None  # None leaves each its own.
    secrets: Mapping[str, str] = field(default_factory=dict)  # Those besides `auth`, by slot.


class Reading:
    """Parsing takes up to seconds: keep it off the event loop and the database thread."""

    def __init__(self, actor: Actor, source: Source) -> None:
        actor.require(Scope.CONFIGURE)
        imported = read_import(
            source.format,
            source.text,
            actor.workspace.limits,
            source_url=source.url,
            documents=source.documents,
        )
        self._format = source.format
        self._candidates = {each.operation: each for each in imported.candidates}
        self.skipped = [asdict(each) for each in imported.skipped]

    def offers(self, choices: Mapping[str, Choices]) -> list[Offer]:
        """Every operation; `choices` is by operation."""
        return [self.offer(name, choices.get(name, {})) for name in {**self._candidates, **choices}]

    def offer(self, operation: str, choices: Choices) -> Offer:
        candidate = self._candidates.get(operation)
        if candidate is None:
            detail = f"This import has no operation “{operation[:200]}”."
            raise Refusal("invalid_choice", detail, field="choices")
        try:
            tool = candidate.build(choices)
        except Refusal as refusal:
            raise _about(operation, refusal) from None
        definition, secrets = split_secrets(ToolDefinition.model_validate(tool))
        return Offer(candidate, definition, secrets, self._base_url(operation, definition.url))

    def _base_url(self, operation: str, url: str) -> str:
        origin, path, _ = split_url(url)
        if self._format == "openapi":  # Its server is whatever comes before its own path.
            own = split_url("/" + operation.partition(" ")[2].strip().removeprefix("/"))[1]
            return origin + path.rsplit("/", own.count("/"))[0]
        return url if self._format == "wsdl" else origin


def completed(offer: Offer, shared: Shared) -> dict[str, Any]:
    """The tool with its secrets, ready to save."""
    offer = offer.lifted()
    definition, base = offer.definition, shared.base_url.strip()
    if base and "://" not in base:
        base = f"https://{base}"
    rest = definition.url.removeprefix(offer.base_url)
    url = (base.rstrip("/") if rest else base) + rest if base else definition.url
    # Like a stored secret, a pasted one does not follow the tool to another host.
    stays = offer.needs_address or _is_same_origin(url, definition.url)
    secrets = (offer.secrets if stays else {}) | dict(shared.secrets)
    changes = {
        "url": url,
        "enabled": False,
        "auth": with_secrets(definition.auth, secrets),
        **filled_pairs(definition, secrets),
    }
    tool = definition.model_copy(update=changes).as_json()
    return tool if shared.auth is None else tool | {"auth": shared.auth}


def room_for_tools(workspace: Workspace) -> int:
    return max(workspace.limits.tools - Tool.objects.filter(workspace=workspace).count(), 0)


@transaction.atomic
def save_all(actor: Actor, picked: Sequence[Offer], shared: Shared) -> list[Tool]:
    """They start switched off. If one is refused, none is saved."""
    saved = []
    for offer in picked:
        tool = completed(offer, shared)
        try:
            if offer.needs_address and tool["url"].startswith(PLACEHOLDER_SERVER):
                raise Refusal("address_refused", "Enter the address of your API.", field="url")
            saved.append(save_tool(actor, tool))
        except Refusal as refusal:
            raise _about(tool["name"], _explained(refusal, offer, shared)) from None
    return saved


def _explained(refusal: Refusal, offer: Offer, shared: Shared) -> Refusal:
    is_pasted = refusal.fields.keys() & offer.secrets.keys() and shared.auth is None
    if refusal.code != "missing_secret" or not is_pasted:
        return refusal
    detail = "The address is not the one in the command, so enter the credentials again."
    return Refusal(refusal.code, detail, field="auth.kind")


def _about(what: str, refusal: Refusal) -> Refusal:
    return Refusal(refusal.code, f"{what}: {refusal.detail}", fields=refusal.fields)


def _is_same_origin(url: str, other: str) -> bool:
    try:
        return origin_of(url) == origin_of(other)
    except AddressRefused:
        return False
