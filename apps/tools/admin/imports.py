"""The import page. The browser holds the source between its steps, sealed."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize
from django.urls import reverse

from apps.tools.admin.import_forms import SharedForm, source_of
from apps.tools.admin.seals import seal, unseal
from apps.tools.admin.tool_marks import mode_mark, protocol_of
from apps.tools.admin.tool_prefill import open_prefilled
from apps.tools.importing import FORMATS, Offer, Reading, completed, save_all
from apps.tools.importing_sources import Source
from apps.tools.saving import room_for_tools
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.runtime.asgi import IMPORT_BYTES, large_bodies
from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.secrets import secret_pairs, slot_of

large_bodies["/admin/tools/import/"] = IMPORT_BYTES * 3 // 2  # A seal is in Base64.


@admin_page("tools/import/", name="tools_import", scope=Scope.CONFIGURE)
def import_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method != "POST":
        context = {
            "title": "Import tools",
            "formats": FORMATS,
            "form": SharedForm(actor.workspace),
            "limits": actor.workspace.limits,
            "room": room_for_tools(actor.workspace),
        }
        return render_page(request, "tools/import.html", context)
    try:
        step = _finish if "source" in request.POST else _preview
        return _json(step(request, actor))
    except Refusal as refusal:
        return _json({"detail": refusal.detail, "fields": list(refusal.fields)}, refusal.status)


def _preview(request: HttpRequest, actor: Actor) -> dict[str, Any]:
    source = source_of(request)
    reading = Reading(actor, source)
    return {
        "source": seal(actor, "import", vars(source)),
        "format": source.format,
        "operations": [_operation(offer) for offer in reading.offers({})],
        "skipped": reading.skipped,
        "room": room_for_tools(actor.workspace),
    }


def _finish(request: HttpRequest, actor: Actor) -> dict[str, Any]:
    source = unseal(actor, "import", request.POST["source"])
    if source is None:
        raise Refusal("import_expired", "This preview is too old. Go back and preview it again.")
    picks, shared = SharedForm(actor.workspace, request.POST).read()
    reading = Reading(actor, Source(**source), only={pick["operation"] for pick in picks})
    picked = [
        reading.offer(p["operation"], p["choices"]).described(p["name"], p["description"])
        for p in picks
    ]
    if "review" in request.POST:
        return {"next": open_prefilled(request, completed(picked[0], shared)).url}
    count = len(save_all(actor, picked, shared))
    messages.success(
        request,
        f"Imported {count} tool{pluralize(count)}, switched off. "
        f"Test {pluralize(count, 'it,each')}, and then switch it on.",
    )
    return {"next": reverse("admin:tools_tool_changelist")}


def _operation(offer: Offer) -> dict[str, Any]:
    offer = offer.lifted().without_needless_headers()
    tool = offer.definition
    return {
        "operation": offer.candidate.operation,
        "name": tool.name,
        "description": tool.description,
        "method": protocol_of(tool),
        "mark": vars(mode_mark(tool)),
        "base_url": offer.base_url,
        "path": tool.url.removeprefix(offer.base_url),
        "auth": tool.auth.model_dump(),
        "secret_names": {slot_of(pair): pair.name for pair in secret_pairs(tool).values()},
        "pasted": list(offer.secrets),
        "notes": notes_of(offer),
        "inputs": _inputs(offer),
    }


def notes_of(offer: Offer) -> list[str]:
    needless = ", ".join(offer.candidate.needless_headers)
    left_out = f"Left out, as they describe the browser or connection: {needless}."
    return offer.candidate.notes + ([left_out] if needless else [])


def _inputs(offer: Offer) -> list[dict[str, Any]]:
    needless = {f"header: {name}" for name in offer.candidate.needless_headers}
    return [
        each
        | {"example": _as_text(each["example"])}
        | ({"filled_by": "omitted"} if each["label"] in needless else {})
        for each in offer.inputs()
    ]


def _as_text(example: Any) -> str | None:
    """A browser would round a long number."""
    return example if isinstance(example, str | None) else jsontext.dumps(example)


def _json(data: dict[str, Any], status: int = 200) -> HttpResponse:
    return HttpResponse(jsontext.dump_bytes(data), content_type="application/json", status=status)
