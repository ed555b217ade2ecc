"""Picking an operation of a WSDL in the tool form."""

from typing import Any

from apps.tools.admin.tool_editing import Editing
from apps.tools.admin.tool_form import damaged
from apps.tools.importers import read_import
from apps.tools.importers.results import Imported
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Soap
from konektor.services.executor.parsing import parse_part

# Another operation may change data.
_ALWAYS_TAKEN = ("soap", "parameters", "body_secrets", "reads_only")
_TAKEN_IF_BLANK = ("name", "description", "url")


def list_operations(editing: Editing) -> dict[str, Any]:
    imported = _read(editing)
    return {
        "operations": [candidate.operation for candidate in imported.candidates],
        "notes": [f"{one.operation} cannot be used. {one.reason}" for one in imported.skipped],
    }


def use_operation(editing: Editing) -> dict[str, Any]:
    candidates = {str(place): one for place, one in enumerate(_read(editing).candidates)}
    if (candidate := candidates.get(editing.text("wsdl_operation"))) is None:
        raise damaged()
    offered, form = candidate.tool, editing.form
    # What an earlier pick filled in, and nobody has edited since, goes with that pick.
    replaceable = [
        key
        for key in _TAKEN_IF_BLANK
        if not form.data.get(key) or (not editing.tool and form.data[key] == form.base.get(key))
    ]
    return {
        **editing.redrawn({key: offered[key] for key in (*_ALWAYS_TAKEN, *replaceable)}),
        "notes": [*candidate.notes, *(one.warning for one in candidate.inputs if one.warning)],
    }


def _read(editing: Editing) -> Imported:
    if not (text := editing.text("wsdl_text")).strip():
        raise Refusal("invalid", "Paste a WSDL, or choose its file, to see its operations.")
    given = (editing.form.whole().get("soap") or {}).get("imports") or {}
    documents = parse_part(Soap, {"imports": given}).imports
    return read_import("wsdl", text, editing.actor.workspace.limits, documents=documents)
