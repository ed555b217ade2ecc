"""What an answer goes through before its parts are picked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.judging import SAID, excerpt_of
from konektor.services.executor.values import Outcome
from konektor.services.policy import ownership
from konektor.services.policy.customers import Customer
from konektor.services.policy.masks import with_parts_masked, without_parts

_ABOUT_THE_RECORD = ("not_found", "answer_error", "graphql_error", "soap_fault")


@dataclass(slots=True)
class Screen:
    definition: ToolDefinition
    arguments: Mapping[str, Any]
    customer: Customer | None  # None in a test with no sample customer, which shows everything.
    for_write: ToolDefinition | None = None  # The write whose look-up this is.
    identity: dict[str, str] = field(default_factory=dict)  # Set by a match that identifies.

    @property
    def is_needed(self) -> bool:
        return self._guards or bool(self.definition.hidden_parts)

    def __call__(self, answer: Any) -> Any:
        customer = self.customer or {}
        for rule in self._owner_rules:
            if self.for_write:
                ownership.check_wholly_owned(rule, answer, customer)
            else:
                answer = ownership.owned(rule, answer, customer)
        if identifies := self.definition.identifies:
            answer, self.identity = ownership.identified(
                identifies, answer, self.arguments, customer
            )
        return without_parts(answer, self.definition.hidden_parts)

    def evened(self, outcome: Outcome) -> Outcome:
        """An error tells no more than a success would, and a missing record looks like one that
        is someone else's."""
        about_it = outcome.code in _ABOUT_THE_RECORD or outcome.http_status in (403, 404, 410)
        if not (self._guards and about_it and self.customer is not None) or outcome.unhealthy:
            return self._with_masked_excerpt(outcome)
        missing = ownership.NotFound()
        return replace(
            outcome,
            code=missing.code,
            message=missing.detail,
            http_status=None,
            preview="",
            answer=None,
        )

    def _with_masked_excerpt(self, outcome: Outcome) -> Outcome:
        hidden, sensitive = self.definition.hidden_parts, self.definition.sensitive_parts
        if not (hidden or sensitive) or SAID not in outcome.message:
            return outcome
        shown = with_parts_masked(without_parts(outcome.answer, hidden), sensitive)
        if shown == outcome.answer:
            return outcome
        return replace(outcome, message=outcome.message.partition(SAID)[0] + excerpt_of(shown))

    @property
    def _guards(self) -> bool:
        return bool(self._owner_rules or self.definition.identifies)

    @property
    def _owner_rules(self) -> list[str]:
        # A write's own rule has been applied to its look-up's record.
        if self.customer is None or self.definition.is_write:
            return []
        return [
            one.owner_rule for one in (self.definition, self.for_write) if one and one.owner_rule
        ]
