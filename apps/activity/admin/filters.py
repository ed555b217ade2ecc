from typing import Any

from django import forms

from apps.activity.finding import known_names
from apps.activity.models import CallStatus
from apps.workspaces.access import Actor


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class FilterForm(forms.Form):
    tool = forms.CharField(required=False, max_length=128, widget=forms.Select)
    status = forms.ChoiceField(required=False, choices=[("", "Any"), *CallStatus.choices])
    person = forms.CharField(
        label="Called or decided by", required=False, max_length=700, widget=forms.Select
    )
    conversation = forms.CharField(label="Conversation id", required=False, max_length=255)
    since = _day("From")
    until = _day("To")

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "Choose a day that is not before “From”.")
        return self.cleaned_data

    def offer_names(self, actor: Actor) -> None:
        known = known_names(actor)
        for kind, anything in [("tool", "Any"), ("person", "Anyone")]:
            names = dict.fromkeys(filter(None, [*known[kind], self.cleaned_data.get(kind)]))
            self.fields[kind].widget.choices = [("", anything), *((name, name) for name in names)]
