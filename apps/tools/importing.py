"""An import as staff see it, without its secrets, and saving the operations that they pick."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from apps.tools.checking import Submission
from apps.tools.importers import read_import
from apps.tools.importers.drafts import PLACEHOLDER_SERVER
from apps.tools.importers.results import Candidate, Choice
from apps.tools.importing_sources import Source, is_same_origin
from apps.tools.models import Tool
from apps.tools.saving import changing_tools, filled, no_room, room_for_tools
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.lifting import lift_secrets
from konektor.services.executor.secrets import split_secrets
from konektor.services.executor.urls import split_url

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
    choices: Choices
    definition: ToolDefinition  # With its secrets left blank.
    secrets: dict[str, str]  # Those that were in the pasted text, by slot.
    base_url: str  # The start of its address, which staff may replace.

    def described(self, name: str, description: str) -> "Offer":
        words = {"name": name or self.definition.name, "description": description}
        return replace(self, definition=self.definition.model_copy(update=words))

    def lifted(self) -> "Offer":
        """With the credentials that were pasted in its body among its secrets."""
        definition, secrets = split_secrets(lift_secrets(self.definition))
        return replace(self, definition=definition, secrets=self.secrets | secrets)

    def without_needless_headers(self) -> "Offer":
        """But for those on which staff have made a choice."""
        inputs, needless = self.candidate.inputs, self.candidate.needless_headers
        chosen = {each.label for each in inputs if each.name in self.choices}
        headers = [
            header
            for header in self.definition.headers
            if header.name not in needless or f"header: {header.name}" in chosen
        ]
        return replace(self, definition=self.definition.model_copy(update={"headers": headers}))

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

    def __init__(self, actor: Actor, source: Source, only: Collection[str] | None = None) -> None:
        actor.require(Scope.CONFIGURE)
        imported = read_import(
            source.format,
            source.text,
            actor.workspace.limits,
            source_url=source.url,
            documents=source.documents,
            only=only,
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
            tool = candidate.build(choices) if choices else candidate.definition
        except Refusal as refusal:
            raise _about(operation, refusal) from None
        definition, secrets = split_secrets(tool)
        base_url = self._base_url(operation, definition.url)
        return Offer(candidate, choices, definition, secrets, base_url)

    def _base_url(self, operation: str, url: str) -> str:
        origin, path, _ = split_url(url)
        if self._format == "openapi":  # Its server is whatever comes before its own path.
            own = split_url("/" + operation.partition(" ")[2].strip().removeprefix("/"))[1]
            return origin + path.rsplit("/", own.count("/"))[0]
        return url if self._format == "wsdl" else origin


def completed(offer: Offer, shared: Shared) -> dict[str, Any]:
    """The tool with its secrets, ready to save."""
    offer = offer.lifted().without_needless_headers()
    url = _moved(offer, shared.base_url.strip())
    # Like a stored secret, a pasted one does not follow the tool to another host.
    stays = offer.candidate.needs_address or is_same_origin(url, offer.definition.url)
    secrets = (offer.secrets if stays else {}) | dict(shared.secrets)
    tool = filled(offer.definition, secrets)
    tool |= {"url": url, "enabled": False}
    if offer.definition.kind == "mcp":
        tool["mcp"]["url"] = url
    return tool if shared.auth is None else tool | {"auth": shared.auth}


def _moved(offer: Offer, base: str) -> str:
    """Its address, starting with `base`. Code names its own addresses."""
    url = offer.definition.url
    if not base or offer.definition.kind == "code":
        return url
    base = base if "://" in base else f"https://{base}"
    rest = url.removeprefix(offer.base_url)
    return base.rstrip("/") + rest if rest else base


def save_all(actor: Actor, picked: Sequence[Offer], shared: Shared) -> list[Tool]:
    """They start switched off. If one is refused, none is saved."""
    if len(picked) > (room := room_for_tools(actor.workspace)):  # Before the slow part.
        raise _about(picked[room].definition.name, no_room(actor.workspace))
    submissions = [_submission(actor, offer, shared) for offer in picked]
    saved = []
    with changing_tools(actor) as batch:
        for offer, submission in zip(picked, submissions, strict=True):
            try:
                saved.append(batch.save(submission))
            except Refusal as refusal:
                raise _about(offer.definition.name, _explained(refusal, offer, shared)) from None
    return saved


def _submission(actor: Actor, offer: Offer, shared: Shared) -> Submission:
    tool = completed(offer, shared)
    if offer.candidate.needs_address and tool["url"].startswith(PLACEHOLDER_SERVER):
        refusal = Refusal("address_refused", "Enter the address of your API.", field="url")
        raise _about(tool["name"], refusal)
    return Submission(tool, actor.workspace.limits)


def _explained(refusal: Refusal, offer: Offer, shared: Shared) -> Refusal:
    is_pasted = refusal.fields.keys() & offer.secrets.keys() and shared.auth is None
    if refusal.code != "missing_secret" or not is_pasted:
        return refusal
    detail = "The address is not the one in the command, so enter the credentials again."
    return Refusal(refusal.code, detail, field="auth.kind")


def _about(what: str, refusal: Refusal) -> Refusal:
    return Refusal(refusal.code, f"{what}: {refusal.detail}", fields=refusal.fields)
