"""Tools and calls as an MCP client sees them."""

from contextlib import suppress
from typing import Any

from apps.activity.models import OPEN, Call, CallStatus
from apps.tools.calls.reports import report
from apps.tools.catalogue import LiveTool
from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Parameter
from konektor.services.executor.schemas import Inliner, object_schema
from konektor.services.executor.wire_names import STATUS_TOOL

Json = dict[str, Any]

USUAL_WAIT_SECONDS = 25  # Many clients give up on a tool after 30.
STATUS_PARAMETERS = [
    Parameter(name="call_id", required=True, description="As the waiting call gave it."),
    Parameter(
        name="wait_seconds",
        type="integer",
        description=f"How long to wait for the outcome. {USUAL_WAIT_SECONDS} unless given.",
        json_schema={"minimum": 0, "maximum": 120},
    ),
]
STATUS_LISTING = {
    "name": STATUS_TOOL,
    "title": "Get a call's status",
    "description": (
        "Waits for the outcome of a call that is waiting for approval, and gives its result. "
        "If it is still waiting afterwards, ask again."
    ),
    "inputSchema": object_schema(STATUS_PARAMETERS),
    "annotations": {"readOnlyHint": True, "openWorldHint": False},
}

_MODE_NOTES = {
    "requires_approval": f"\nIt may wait for a person's approval; {STATUS_TOOL} gives the outcome.",
    "draft_only": "\nIt leaves a draft, which a person may send.",
}
_STILL_OPEN: dict[str, str] = {
    CallStatus.DRAFT: "This is a draft, waiting for approval. Nothing has been sent.",
    CallStatus.WAITING: "This is waiting for approval by a person. Nothing has been sent.",
    CallStatus.APPROVED: "This was approved, and is about to be sent.",
    CallStatus.SENDING: "This is being sent.",
}


def listing_of(tool: LiveTool) -> Json:
    definition = tool.definition
    listing = {
        "name": tool.row.wire_name,
        "title": tool.row.name,
        "description": tool.prepared.model_description
        + _MODE_NOTES.get(definition.effective_mode, ""),
        "inputSchema": tool.prepared.input_schema,
        "annotations": {"readOnlyHint": not definition.is_write},
    }
    if schema := definition.output_schema:
        with suppress(Refusal):
            listing["outputSchema"] = _around(Inliner(schema, "output_schema").inline(schema))
    return listing


def result_of(call: Call) -> Json:
    facts: Json = {"call_id": str(call.pk), "status": str(call.status)}
    if call.status == CallStatus.SUCCEEDED:
        facts["result"] = call.unmasked("result")
        return _result(facts | ({"note": call.note} if call.note else {}), text=report(call))
    if call.status in OPEN:
        advice = f"Do not ask for it again: {STATUS_TOOL} with this call_id gives its outcome."
        return _result(facts | {"message": f"{_STILL_OPEN[call.status]} {advice}"})
    return _result(jsontext.loads(report(call)) | facts, failed=True)


def result_of_refusal(refusal: Refusal) -> Json:
    facts = {"status": "failed", "code": refusal.code, "message": refusal.detail}
    return _result(facts, failed=True)


def _result(facts: Json, *, text: str | None = None, failed: bool = False) -> Json:
    return {
        "content": [{"type": "text", "text": text or jsontext.dumps(facts)}],
        "structuredContent": facts,
        "isError": failed,
    }


def _around(schema: Json) -> Json:
    """Clients reject a result that breaks its schema, and a cut or odd answer is still one."""
    properties = {
        "call_id": {"type": "string"},
        "status": {"type": "string"},
        "result": {"anyOf": [schema, {}]},
    }
    return {"type": "object", "properties": properties, "required": ["status"]}
