"""The Settings page's forms for opening hours and the daily budget."""

import re
from typing import Any

from django import forms

from apps.workspaces.admin.forms import CommaField
from apps.workspaces.models import WIDGET_TOKENS
from konektor.services.opening_hours import CLOSED_DATES, WEEKDAYS


class ListField(CommaField):
    def clean(self, value: Any) -> list[str]:
        parts = (part.strip() for part in super().clean(re.sub(r"[;\n]|\band\b", ",", value or "")))
        return [part for part in parts if part.lower() not in ("", "closed")]


class HoursForm(forms.Form):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        has_spans = any(self.initial[day] for day in WEEKDAYS)
        empty = {"placeholder": "Closed" if has_spans else "Open all day"}
        for day in WEEKDAYS:
            self.fields[day] = ListField(required=False, widget=forms.TextInput(empty))
        self.fields[CLOSED_DATES] = ListField(
            required=False,
            help_text="Such as 2027-12-25, 2027-12-26.",
            widget=forms.Textarea({"rows": 2}),
        )


class AmountField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, float) and round(value, 2) == value:
            return f"{value:,.2f}"
        return f"{value:,}" if isinstance(value, int) else value

    def clean(self, value: Any) -> str | None:
        """Takes $2.50, 2,50 and 2,000,000."""
        text = re.sub(r"[$\s]|(?<!\b0),(?=\d{3}(?!\d))", "", super().clean(value))
        return text.replace(",", ".") or None


class BudgetForm(forms.Form):
    widget_tokens = AmountField(
        label="Tokens a day for the chat widget",
        required=False,
        help_text=f"Normally {WIDGET_TOKENS:,}. One reply takes a few thousand.",
        widget=forms.TextInput({"inputmode": "numeric"}),
    )
    dollars = AmountField(
        label="US dollars a day for everything",
        required=False,
        help_text="It counts the cost that the model's server states, as OpenRouter does.",
        widget=forms.TextInput({"inputmode": "decimal", "placeholder": "No limit"}),
    )

    def clean_widget_tokens(self) -> str | int:
        return self.cleaned_data["widget_tokens"] or WIDGET_TOKENS
