"""The forms of the workspace's pages. They only collect: the actions hold the rules."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms

from apps.workspaces.access import Actor
from apps.workspaces.api.serializers import time_zones
from apps.workspaces.members import roles_for
from apps.workspaces.models import Environment, Role, Scope, ceiling_of
from apps.workspaces.pages import show_refusal
from apps.workspaces.preferences import default_limits
from konektor.services import jsontext
from konektor.services.errors import Missing, Refusal

T = TypeVar("T")

ROLES: dict[str, str] = {
    Role.MEMBER: "Member: answers customers and approves",
    Role.ADMIN: "Admin: also manages tools, agents, keys and people",
    Role.OWNER: "Owner: also manages owners and limits",
}
LIMITS = {
    "tools": "Tools in this workspace",
    "parameters": "Parameters in a tool",
    "headers": "Extra headers in a tool",
    "response_parts": "Parts of an answer",
    "description_characters": "Characters in a tool's description",
    "answer_bytes": "Bytes in a tool's answer",
    "agent_characters": "Characters that the agent reads",
    "calls_per_hour": "Calls an hour",
    "steps": "Steps for one reply",
    "approval_seconds": "Seconds that a card waits",
    "message_characters": "Characters in a message",
    "requests_per_minute": "Requests a minute for a key",
}


def submit(form: forms.Form, action: Callable[[dict[str, Any]], T]) -> T | None:
    """Runs the action on a filled form. None means that the form now shows why not."""
    if form.is_valid():
        try:
            return action(form.cleaned_data)
        except Missing:
            raise
        except Refusal as refusal:
            show_refusal(form, refusal)
    return None


class CommaField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        text: str = super().clean(value)
        return text.split(",")


class MemberForm(forms.Form):
    role = forms.CharField(initial=Role.MEMBER, widget=forms.Select)
    sectors = CommaField(
        required=False,
        help_text="They see and decide only these sectors' cards. Separate with commas, "
        "or leave empty for all.",
    )

    def __init__(self, actor: Actor, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["role"].widget.choices = [(role, ROLES[role]) for role in roles_for(actor)]


class InvitationForm(MemberForm):
    email = forms.EmailField(label="E-mail address")
    send_email = forms.BooleanField(required=False)  # The button that was pressed.


class KeyForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Who uses it, such as “WhatsApp bridge”.")
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one thing that this key may do."},
    )
    environment = forms.ChoiceField(
        choices=Environment.choices,
        initial=Environment.PROD,
        help_text="It sees the tools that are enabled there.",
    )
    sector = forms.CharField(
        required=False, help_text="Optional. It can then use tools restricted to this sector."
    )
    customer = forms.CharField(
        label="Fixed customer",
        required=False,
        help_text="Optional. Every call is then for this customer. Give their id, or JSON such as "
        '{"id": "42", "email": "ana@example.com"}.',
    )

    def clean_customer(self) -> Any:
        text = self.cleaned_data["customer"]
        if not text.startswith("{"):
            return {"id": text} if text else None
        try:
            return jsontext.loads(text)
        except ValueError as error:
            raise forms.ValidationError(f"This cannot be read as JSON: {error}.") from None


class NewWorkspaceForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Such as your shop's name.")


class WorkspaceForm(NewWorkspaceForm):
    time_zone = forms.CharField(widget=forms.Select, help_text="Pages show times in this zone.")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        zones = [(zone, zone.replace("_", " ")) for zone in time_zones().values()]
        self.fields["time_zone"].widget.choices = zones


class LimitsForm(forms.Form):
    def __init__(self, actor: Actor, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, default in default_limits().items():
            self.fields[name] = forms.IntegerField(
                label=LIMITS.get(name, name.replace("_", " ").capitalize()),
                initial=getattr(actor.workspace.limits, name),
                required=False,
                disabled=not actor.is_owner,
                help_text=f"{name}: normally {default:,}, at most {ceiling_of(name):,}",
                widget=forms.NumberInput({"placeholder": default}),
            )


class HistoryForm(forms.Form):
    search = forms.CharField(label="Name contains", required=False)
    kind = forms.CharField(required=False, widget=forms.Select)
    actor = forms.CharField(label="Who", required=False, widget=forms.Select)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    subject = forms.CharField(required=False, widget=forms.HiddenInput)
