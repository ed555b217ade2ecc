"""Whether an answer means succeeded, failed or unknown, and what the model gets of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor import graphql_documents
from konektor.services.executor.arguments import TYPE_WORDS
from konektor.services.executor.cutting import cut, shorten
from konektor.services.executor.expressions import ExpressionError, compile_expression
from konektor.services.executor.parts import pick
from konektor.services.executor.reading import Content, read_content, scrubbed
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.executor.templates import as_text
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import Outcome
from konektor.services.limits import Limits
from konektor.services.net.client import Answer, NetError

SAID = " It said: "
PREVIEW_CHARACTERS = 2_000
_EXCERPT_CHARACTERS = 300
_MAX_MISSING_KEYS = 8
_ADVICE = {
    401: " Check the token or password.",
    403: " Check the token or password, and what it may do.",
    404: " Check the address and the values in it.",
    429: " It is getting too many requests. Try again later.",
}
_UNSURE = " The change may or may not have been made, so a person must check."
_FAULT_START = re.compile(rb"[<:]Body\b[^>]*>\s*<(\w[\w.-]*:)?Fault\b")
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean"}


def excerpt_of(said: Any) -> str:
    text = " ".join(as_text(said)[: 10 * _EXCERPT_CHARACTERS].split())
    return f"{SAID}{shorten(text, _EXCERPT_CHARACTERS)}" if text else ""


@dataclass(slots=True)
class Judge:
    """Of one attempt."""

    tool: PreparedTool
    limits: Limits
    screen: Callable[[Any], Any] | None
    status: int | None = None
    content: Content = field(default_factory=Content)

    def of_error(self, error: NetError) -> Outcome:
        self.status = error.status
        if error.status is not None and not self._accepted():
            return self._bad_status()
        if error.status is not None and self.tool.definition.is_write:
            return self._without_result(error.code, "Its answer broke off.")
        unhealthy = error.code in ("timeout", "cannot_connect")
        return self._failure(error.code, error.detail, unsure=error.sent, unhealthy=unhealthy)

    def of_answer(self, answer: Answer, scrubber: Scrubber) -> Outcome:
        self.status, self.content = answer.status, read_content(answer, scrubber)
        if self.tool.builder.soap and (fault := self._read_soap(answer, scrubber)):
            return fault
        if not self._accepted():
            return self._bad_status()
        if answer.too_large:
            return self._too_large(read=len(answer.body))
        if not self.content.readable:
            return self._without_result("unreadable_answer", "The answer could not be read.")
        return self._graphql_error() or self._rule_error() or self._success(len(answer.body))

    def _accepted(self) -> bool:
        status = self.status or 0
        return 200 <= status < 300 or (status == 303 and self.tool.definition.is_write)

    def _failure(
        self, code: str, message: str, *, said: Any = "", unsure: bool, unhealthy: bool = False
    ) -> Outcome:
        unknown = unsure and self.tool.definition.is_write
        message += _UNSURE * unknown + excerpt_of(said)
        return Outcome(
            "unknown" if unknown else "failed",
            code,
            message,
            http_status=self.status,
            preview=self.content.text[:PREVIEW_CHARACTERS],
            answer=self.content.value,
            unhealthy=unhealthy,
        )

    def _bad_status(self, *, sent: bool = True) -> Outcome:
        status = self.status or 0
        advice = " Use the address that it moves to." if 300 <= status < 400 else ""
        return self._failure(
            "http_status",
            f"Your system answered with status {status}.{_ADVICE.get(status, advice)}",
            said=self.content.text,
            unsure=sent and not 400 <= status < 500,
            unhealthy=status == 429 or status >= 500,
        )

    def _without_result(self, code: str, problem: str) -> Outcome:
        """An accepted write has happened, whatever is wrong with its answer."""
        if self.screen:
            self.content = Content()
        if not self.tool.definition.is_write:
            return self._failure(code, problem, unsure=False)
        return Outcome(
            "succeeded",
            note=f"The change was made, but there is no result to show. {problem}",
            http_status=self.status,
            preview=self.content.text[:PREVIEW_CHARACTERS],
            answer=self.content.value,
        )

    def _too_large(self, read: int = 0) -> Outcome:
        """`read` is how many bytes were read of an answer that went on."""
        problem = f"the limit “answer_bytes” is {self.limits.answer_bytes:,}."
        if not self.tool.definition.response_parts:
            problem += " Fill in the parts of the answer that the agent needs."
        elif read > self.limits.answer_bytes:
            problem = f"parts are picked from at most {read >> 20} MB. Ask the API for less."
        else:
            problem += " Choose fewer parts, or ask the API for less."
        return self._without_result("answer_too_large", f"The answer is too large: {problem}")

    def _read_soap(self, answer: Answer, scrubber: Scrubber) -> Outcome | None:
        from konektor.services.executor.soap.answers import SoapFault

        codec = self.tool.builder.soap
        if not codec or not answer.body.strip():
            return None
        if answer.too_large:
            message = "Your system answered with a SOAP fault that is too large to read."
            is_fault = _FAULT_START.search(answer.body)
            return self._failure("soap_fault", message, unsure=True) if is_fault else None
        try:
            value = codec.read(answer.status, answer.body, answer.headers.get("content-type", ""))
            self.content = scrubbed(value, self.content.text, scrubber)
        except SoapFault as fault:
            refused = fault.senders_fault or 400 <= answer.status < 500
            return self._failure(
                "soap_fault",
                "Your system answered with a SOAP fault.",
                said=scrubber.value(fault.text),
                unsure=not refused,
                unhealthy=answer.status == 429 or (answer.status >= 500 and not refused),
            )
        except (ValueError, RecursionError):
            self.content = Content(text=self.content.text, readable=False)
        return None

    def _graphql_error(self) -> Outcome | None:
        answer = self.content.value
        if not self.tool.definition.graphql:
            return None
        if not isinstance(answer, dict):
            return self._without_result("unreadable_answer", "The answer is not GraphQL.")
        message = "Your system answered with a GraphQL error."
        if errors := answer.get("errors"):
            throttled = graphql_documents.is_throttled(errors)
            unsure = not throttled or _has_values(answer.get("data"))
            return self._failure(
                "graphql_error", message, said=errors, unsure=unsure, unhealthy=throttled
            )
        if errors := next(graphql_documents.user_errors(answer.get("data")), None):
            return self._failure("graphql_error", message, said=errors, unsure=False)
        return None

    def _rule_error(self) -> Outcome | None:
        for setting, unsure in (("unknown_when", True), ("failed_when", False)):
            if not (condition := getattr(self.tool.definition, setting)):
                continue
            try:
                if not self._holds(condition, setting):
                    continue
                message = f"The answer meets this tool's “{setting}” condition."
            except ExpressionError as error:
                if self.content.value is None:
                    continue
                message, unsure = f"The “{setting}” condition could not be checked: {error}.", True
            return self._failure("answer_error", message, said=self.content.text, unsure=unsure)
        return None

    def _holds(self, condition: str, setting: str) -> bool:
        """A field that the answer lacks counts as null: errors and successes differ in shape."""
        expression, answer = compile_expression(condition, setting), self.content.value
        for _ in range(_MAX_MISSING_KEYS):
            try:
                return expression.holds({"answer": answer, "status": self.status})
            except ExpressionError as error:
                if error.missing_key is None:
                    raise
                answer = _with_null(answer, error.missing_key)
        raise ExpressionError("it names a field that is missing")

    def _success(self, size: int) -> Outcome:
        answer, parts = self.content.value, self.tool.definition.response_parts
        if self.screen:
            try:
                answer = self.screen(answer)
            except Refusal as refusal:
                self.status = self.status if self.tool.definition.is_write else None
                return self._without_result(refusal.code, refusal.detail)
            self.content = Content(answer, as_text(answer))
        if parts and isinstance(answer, str):
            problem = "The answer is neither JSON nor XML, so it has no parts to pick."
            return self._without_result("unreadable_answer", problem)
        picked, most = pick(answer, parts), self.limits.answer_bytes
        if size > most and len(jsontext.dump_bytes(picked)) > most:
            return self._too_large()
        result, note = cut(picked, self.limits.agent_characters)
        mismatch = self._mismatch(picked)
        if answer is None:
            note = "It succeeded, and the answer was empty."
        elif picked is None:
            note = mismatch = "The answer has none of the chosen parts."
        return Outcome(
            "succeeded",
            result=result,
            note=note,
            mismatch=mismatch,
            http_status=self.status,
            preview=self.content.text[:PREVIEW_CHARACTERS],
            answer=answer,
        )

    def _mismatch(self, result: Any) -> str:
        expected, validator = self.tool.definition.return_type, self.tool.output_validator
        actual = _JSON_TYPES.get(type(result), "number")
        if expected and (result is None or actual != expected):
            found = "empty" if result is None else TYPE_WORDS[actual]
            return f"The result should be {TYPE_WORDS[expected]}, but it is {found}."
        if validator and (error := next(iter(validator.iter_errors(result)), None)):
            where = ".".join(map(str, error.instance_path)) or "the top"
            problem = f"The result differs from the output schema at {where}: {error.message}."
            return shorten(problem, _EXCERPT_CHARACTERS)
        return ""


def _has_values(data: Any) -> bool:
    return isinstance(data, dict) and any(data.values())


def _with_null(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return {key: None} | {name: _with_null(item, key) for name, item in value.items()}
    return [_with_null(item, key) for item in value] if isinstance(value, list) else value
