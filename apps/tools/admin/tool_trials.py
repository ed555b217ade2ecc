"""Run test in the tool form, and picking parts from its answer without sending again."""

from typing import Any

import httpx
from django.template.loader import render_to_string

from apps.activity.models import Call
from apps.tools.admin.tool_editing import Editing
from apps.tools.admin.tool_fields import pretty
from apps.tools.admin.tool_form import SAMPLE, damaged
from apps.tools.calls.reports import report
from apps.tools.calls.trials import Trial, preview, run_test
from apps.workspaces.runtime.process import run_on_loop
from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.judging import Judge
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.parts import paths_of, steps_of
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.executor.templates import as_text
from konektor.services.executor.tool import PreparedTool
from konektor.services.net.client import Answer

_OF_SAMPLES = ("missing_parameter", "wrong_type")
_ANSWER_KEYS = ("response_parts", "return_type", "output_schema")
_GLIMPSE_CHARACTERS = 60


def test(editing: Editing) -> dict[str, Any]:
    actor, data = editing.actor, editing.definition()
    samples = {
        name.removeprefix(SAMPLE): text
        for name, text in editing.form.posted.items()
        if name.startswith(SAMPLE) and text
    }
    confirm = bool(editing.text("confirm"))
    try:
        trial = run_on_loop(run_test(actor, data, samples, stored=editing.tool, confirm=confirm))
    except Refusal as refusal:
        if refusal.code == "confirmation_needed":
            context = {"sent": preview(actor, data, samples)}
            return {"html": render_to_string("tools/form/test_confirm.html", context)}
        raise _beside_samples(refusal, editing) from None
    return _result(trial, parse_definition(data).response_parts)


def pick_parts(editing: Editing) -> dict[str, Any]:
    """Judges the answer that the browser kept by the parts now in the form, one of them toggled."""
    definition = _answer_settings(editing)
    parts = definition.response_parts
    for part in parts:
        steps_of(part, "response_parts")
    if toggled := editing.text("toggle"):
        others = [part for part in parts if steps_of(part) != steps_of(toggled)]
        parts = [*parts, toggled] if others == parts else others
    if not editing.text("answer"):
        raise damaged()
    tool = PreparedTool(definition.model_copy(update={"response_parts": parts}))
    answer = Answer(200, httpx.Headers(), editing.text("answer").encode())
    outcome = Judge(tool, editing.actor.workspace.limits, None).of_answer(answer, Scrubber(()))
    call = Call(
        status=outcome.status,
        code=outcome.code,
        message=outcome.message,
        result=outcome.result,
        note=outcome.note,
    )
    return {
        "parts": ", ".join(parts),
        "picked": [path for path, _, picked in _offers(outcome.answer, parts) if picked],
        "receives": report(call),
        "mismatch": outcome.mismatch,
    }


def _answer_settings(editing: Editing) -> ToolDefinition:
    data = editing.form.whole()
    settings = {key: data.get(key) for key in _ANSWER_KEYS}
    return parse_definition({"name": "-", "url": "https://answer.invalid", **settings})


def _beside_samples(refusal: Refusal, editing: Editing) -> Refusal:
    """Refused arguments are named by parameter, and one may be called `name` or `url`."""
    samples = {name: f"{SAMPLE}{name}" for name in refusal.fields}
    if refusal.code not in _OF_SAMPLES or not editing.form.posted.keys() >= {*samples.values()}:
        return refusal
    advice = " Enter a sample value for it." if refusal.code == "missing_parameter" else ""
    fields = {samples[name]: [texts[0] + advice] for name, texts in refusal.fields.items()}
    return Refusal(refusal.code, refusal.detail, fields=fields)


def _result(trial: Trial, parts: list[str]) -> dict[str, Any]:
    outcome = trial.outcome
    has_parts = outcome.status == "succeeded" or outcome.code == "answer_too_large"
    offers = _offers(outcome.answer, parts) if has_parts else []
    context = {
        "outcome": outcome,
        "sent": trial.request,
        "start": _readable(outcome.preview),
        "receives": trial.agent_receives,
        "offers": offers,
    }
    return {
        "html": render_to_string("tools/form/test_result.html", context),
        "answer": jsontext.dumps(outcome.answer) if offers else "",
    }


def _readable(text: str) -> str:
    try:
        return pretty(jsontext.loads(text)) or text
    except ValueError:
        return text


def _offers(answer: Any, parts: list[str]) -> list[tuple[str, str, bool]]:
    """Each part that can be picked, a glimpse of its value, and whether it is picked."""
    picked = [steps_of(part) for part in parts]
    offers = []
    for path in paths_of(answer):
        try:
            steps = steps_of(path)
        except Refusal:  # A key such as `*`, which no part can name.
            continue
        glimpse = shorten(as_text(_first_at(answer, steps)), _GLIMPSE_CHARACTERS)
        offers.append((path, glimpse, steps in picked))
    return offers


def _first_at(value: Any, steps: list[str]) -> Any:
    if isinstance(value, list) and steps:
        found = (_first_at(item, steps) for item in value)
        return next((item for item in found if item is not None), None)
    if not steps:
        return value
    return _first_at(value.get(steps[0]), steps[1:]) if isinstance(value, dict) else None
