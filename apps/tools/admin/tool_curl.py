"""Filling the request of a new tool from a cURL command, keeping the rest of the form."""

from typing import Any

from django.contrib import messages

from apps.tools.admin.imports import notes_of
from apps.tools.admin.tool_editing import Editing
from apps.tools.admin.tool_prefill import open_prefilled
from apps.tools.importing import Offer, Reading, Shared, completed
from apps.tools.importing_sources import Source
from konektor.services.errors import Refusal

_ALWAYS_TAKEN = (
    *("method", "url", "query", "headers", "body", "body_secrets", "graphql", "soap"),
    *("code", "hosts", "mcp", "runs", "parameters", "reads_only", "idempotency_header"),
)


def use_command(editing: Editing) -> dict[str, Any]:
    """The form opens anew as a draft, so that the command's secrets never come back to it."""
    typed, offer = editing.form.finished(), _only_offer(editing)
    imported = completed(offer, Shared())
    taken = [
        *_ALWAYS_TAKEN,
        *(key for key in ("name", "description") if not typed.get(key, "").strip()),
    ]
    if imported["auth"]["kind"] != "none":
        taken.append("auth")
    draft = open_prefilled(editing.request, typed | {key: imported[key] for key in taken})
    messages.success(editing.request, "Filled in from the command. Check it, test it and save it.")
    for note in notes_of(offer):
        messages.info(editing.request, note)
    return {"location": draft.url}


def _only_offer(editing: Editing) -> Offer:
    reading = Reading(editing.actor, Source("curl", editing.text("curl_text")))
    offers = reading.offers({})
    if len(offers) + len(reading.skipped) > 1:
        detail = "Paste one command here. For several, choose Import in the list of tools."
        raise Refusal("invalid", detail)
    if not offers:
        raise Refusal("import_unusable", reading.skipped[0]["reason"])
    return offers[0]
