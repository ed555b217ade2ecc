"""Run test in the tool form, and picking parts from its answer without sending again."""

from typing import Any

import httpx
from django.template.loader import render_to_string
from rest_framework.exceptions import ValidationError

from apps.activity.models import Call
from apps.tools.admin.tool_editing import Editing
from apps.tools.admin.tool_fields import JSON, pretty
from apps.tools.admin.tool_form import SAMPLE, damaged
from apps.tools.admin.tool_pickers import ENVIRONMENTS
from apps.tools.calls.reports import report
from apps.tools.calls.trials import Trial, preview, run_test
from apps.workspaces.api.errors import as_refusal
from apps.workspaces.api.serializers import CustomerField
from apps.workspaces.runtime.process import run_on_loop
from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.judging import Judge
from konektor.services.executor.lifting import lift_secrets
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.parts import paths_of, steps_of
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.executor.templates import as_text
from konektor.services.executor.tool import PreparedTool
from konektor.services.net.client import Answer
from konektor.services.policy.customers import Customer
from konektor.services.policy.screens import Screen

_OF_SAMPLES = ("missing_parameter", "wrong_type")
_PART_LISTS = ("response_parts", "hidden_parts", "sensitive_parts")
_ANSWER_KEYS = (*_PART_LISTS, "return_type", "output_schema")
_GLIMPSE_CHARACTERS = 60


def test(editing: Editing) -> dict[str, Any]:
    actor, data = editing.actor, editing.pinned()
    samples = {
        name.removeprefix(SAMPLE): text
        for name, text in editing.form.posted.items()
        if name.startswith(SAMPLE) and text
    }
    confirm = bool(editing.text("confirm"))
    environment, customer = editing.text("sample:environment") or "prod", _customer(editing)
    if environment not in ENVIRONMENTS:
        raise damaged()
    try:
        trial = run_on_loop(
            run_test(
                actor,
                data,
                samples,
                stored=editing.tool,
                confirm=confirm,
                environment=environment,
                customer=customer,
            )
        )
    except Refusal as refusal:
        if refusal.code == "confirmation_needed":
            hidden = lift_secrets(parse_definition(data)).as_json()
            context = {
                "sent": preview(actor, hidden, samples, environment=environment, customer=customer)
            }
            return {"html": render_to_string("tools/form/test_confirm.html", context)}
        raise _beside_samples(refusal, editing) from None
    return _result(trial, parse_definition(data))


def _customer(editing: Editing) -> Customer:
    try:
        others = JSON.read(editing.text("sample:others").strip() or "{}", {})
    except ValueError as error:
        raise Refusal("invalid", str(error), field="sample:others") from None
    if not isinstance(others, dict):
        raise Refusal("invalid", 'Give an object, like {"tier": "gold"}.', field="sample:others")
    typed = {name: editing.text(f"sample:{name}").strip() for name in ("id", "email", "phone")}
    given = others | {name: text for name, text in typed.items() if text}
    try:
        return dict(CustomerField().run_validation(given))
    except ValidationError as error:
        raise Refusal("invalid", f"The sample customer: {as_refusal(error).detail}") from None


def pick_parts(editing: Editing) -> dict[str, Any]:
    """Judges the answer that the browser kept by the parts now in the form, one of them toggled."""
    definition = _answer_settings(editing)
    key = editing.text("sample:click") or "response_parts"
    if key not in _PART_LISTS or not editing.text("answer"):
        raise damaged()
    parts = getattr(definition, key)
    if toggled := editing.text("toggle"):
        others = [part for part in parts if steps_of(part) != steps_of(toggled)]
        parts = [*parts, toggled] if others == parts else others
    definition = definition.model_copy(update={key: parts})
    limits, screen = editing.actor.workspace.limits, Screen(definition, {}, None)
    answer = Answer(200, httpx.Headers(), editing.text("answer").encode())
    outcome = Judge(PreparedTool(definition), limits, screen).of_answer(answer, Scrubber(()))
    call = Call(
        status=outcome.status,
        code=outcome.code,
        message=outcome.message,
        result=outcome.result,
        note=outcome.note,
    )
    return {
        "parts": ", ".join(parts),
        "picked": [path for path, _, picked in _offers(_kept(editing), parts) if picked],
        "receives": report(call),
        "mismatch": outcome.mismatch,
    }


def _answer_settings(editing: Editing) -> ToolDefinition:
    data = editing.form.whole()
    settings = {key: data.get(key) for key in _ANSWER_KEYS}
    definition = parse_definition({"name": "-", "url": "https://answer.invalid", **settings})
    for key in _PART_LISTS:
        for part in getattr(definition, key):
            steps_of(part, key)
    return definition


def _kept(editing: Editing) -> Any:
    try:
        return jsontext.loads(editing.text("answer"))
    except ValueError:
        raise damaged() from None


def _beside_samples(refusal: Refusal, editing: Editing) -> Refusal:
    """Refused arguments are named by parameter, and one may be called `name` or `url`."""
    samples = {name: f"{SAMPLE}{name}" for name in refusal.fields}
    if refusal.code not in _OF_SAMPLES or not editing.form.posted.keys() >= {*samples.values()}:
        return refusal
    advice = " Enter a sample value for it." if refusal.code == "missing_parameter" else ""
    fields = {samples[name]: [texts[0] + advice] for name, texts in refusal.fields.items()}
    return Refusal(refusal.code, refusal.detail, fields=fields)


def _result(trial: Trial, definition: ToolDefinition) -> dict[str, Any]:
    outcome, is_code = trial.outcome, definition.kind == "code"
    start, _, printed = outcome.preview.partition("\n\nPrinted:\n")
    has_parts = outcome.status == "succeeded" or outcome.code == "answer_too_large"
    offers = _offers(outcome.answer, definition.response_parts) if has_parts else []
    context = {
        "outcome": outcome,
        "sent": trial.request,
        "start": _readable(start if is_code else outcome.preview),
        "is_code": is_code,
        "printed": printed,
        "receives": trial.agent_receives,
        "offers": offers,
    }
    return {
        "html": render_to_string("tools/form/test_result.html", context),
        "answer": jsontext.dumps(outcome.answer) if offers else "",
        "message": outcome.message,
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
