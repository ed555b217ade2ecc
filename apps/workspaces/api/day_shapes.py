"""A workspace's opening hours and daily budget, as staff type them and as REST shows them."""

import math
from typing import Any

from rest_framework import serializers

from apps.workspaces.api.serializers import ShortListField
from konektor.services.opening_hours import CLOSED_DATES, WEEKDAYS, tidy_span

MOST_SPANS = 8
MOST_CLOSED_DATES = 400


class SpanField(serializers.CharField):
    def to_internal_value(self, data: str) -> str:
        try:
            return tidy_span(super().to_internal_value(data)[:50])
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from None


class HoursSerializer(serializers.Serializer[Any]):
    """Spans such as `09:00-17:00`, in the workspace's time zone. With none, it is always open."""

    def get_fields(self) -> dict[str, Any]:
        a_date = serializers.DateField(error_messages={"invalid": "Write dates like 2027-12-25."})
        dates = ShortListField(child=a_date, max_length=MOST_CLOSED_DATES, default=list)
        return {
            day: ShortListField(child=SpanField(), max_length=MOST_SPANS, default=list)
            for day in WEEKDAYS
        } | {CLOSED_DATES: dates}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return {name: sorted(set(map(str, values))) for name, values in attrs.items()}

    def to_internal_value(self, data: Any) -> Any:
        """A misspelt day would otherwise be a closed one."""
        if unknown := sorted(data.keys() - self.fields.keys()):
            raise serializers.ValidationError({unknown[0]: [f"Use {', '.join(self.fields)}."]})
        return super().to_internal_value(data)


class BudgetSerializer(serializers.Serializer[Any]):
    widget_tokens = serializers.IntegerField(
        required=False, min_value=0, max_value=10**12, help_text="A day, for the chat widget."
    )
    dollars = serializers.FloatField(
        required=False,
        allow_null=True,
        min_value=0,
        max_value=10**6,
        help_text="A day, for everything. Null means no limit.",
    )

    def validate_dollars(self, dollars: float | None) -> float | None:
        if dollars is not None and math.isnan(dollars):
            raise serializers.ValidationError("Give an amount such as 5 or 2.50.")
        return dollars
