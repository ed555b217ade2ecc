"""How to sign in, as the pages of profiles, imports and MCP servers ask it."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

from django import forms

from apps.tools.admin.seals import seal, unseal
from apps.tools.models import AuthProfile
from apps.tools.profiles import names_of
from apps.workspaces.access import Actor
from apps.workspaces.models import Workspace

KINDS = {
    "bearer": "Bearer token",
    "header": "API key in a header",
    "query": "API key in the address",
    "basic": "Username and password",
    "oauth2": "OAuth 2: client credentials",
    "oauth2_code": "OAuth 2: connect an account",
    "wsse": "WS-Security (SOAP)",
}
_OAUTH = ("token_url", "client_id", "client_secret", "scopes", "client_auth")
_FIELDS_OF_KIND = {
    "bearer": ("token",),
    "header": ("name", "value"),
    "query": ("name", "value"),
    "profile": ("profile",),
    "basic": ("username", "password"),
    "wsse": ("username", "password"),
    "oauth2": _OAUTH,
    "oauth2_code": ("authorize_url", *_OAUTH),
}


def _text(label: str, help_text: str = "", placeholder: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder, "autocomplete": "off"})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


def secret_input(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        label=label, help_text=help_text, required=False, strip=False, widget=widget
    )


class SignInFields(forms.Form):
    """Each is named `auth_` and its setting."""

    secret_names: ClassVar[tuple[str, ...]] = (
        "auth_token",
        "auth_value",
        "auth_password",
        "auth_client_secret",
    )

    auth_kind = forms.ChoiceField(label="How to sign in", choices=KINDS)
    auth_token = secret_input("Token")
    auth_name = _text("Name of the header or query value", placeholder="X-API-Key")
    auth_value = secret_input("Key")
    auth_username = _text("Username", "If your API key is the username, leave this empty.")
    auth_password = secret_input("Password or key")
    auth_authorize_url = _text("Authorization address", "Where you are sent to allow access.")
    auth_token_url = _text("Token address", placeholder="https://login.shop.example/token")
    auth_client_id = _text("Client ID")
    auth_client_secret = secret_input("Client secret")
    auth_scopes = _text("Scopes", "Optional. Separate them with spaces.")
    auth_client_auth = forms.ChoiceField(
        label="Send the client ID and secret",
        choices={"basic": "In a header (usual)", "body": "In the body"},
        required=False,
    )

    def sign_in_fields(self) -> list[tuple[forms.BoundField, str]]:
        """Each field, and the kinds for which it shows."""
        shown = {
            name: [kind for kind, used in _FIELDS_OF_KIND.items() if name[5:] in used]
            for name in SignInFields.base_fields
        }
        return [(self[name], " ".join(kinds)) for name, kinds in shown.items() if kinds]


class ToolSignInFields(SignInFields):
    """A tool may also name a profile, or not sign in. Only a profile can connect an account."""

    auth_profile = forms.ChoiceField(label="Auth profile", required=False)

    def offer(self, workspace: Workspace, *, first: Mapping[str, str], without: str = "") -> None:
        own = {kind: words for kind, words in KINDS.items() if kind not in ("oauth2_code", without)}
        kinds = {**first, "none": "No sign-in", "profile": "An auth profile", **own}
        profiles = {"": "Choose one"} | {name: name for name in names_of(AuthProfile, workspace)}
        for name, choices in (("auth_kind", kinds), ("auth_profile", profiles)):
            cast(forms.ChoiceField, self.fields[name]).choices = choices


def keep_typed(
    form: forms.Form, actor: Actor, purpose: str, secrets: Mapping[str, str]
) -> tuple[dict[str, str], str]:
    """The secrets typed into this and earlier tries of a form, and the seal for its next try."""
    earlier = unseal(actor, purpose, form.data.get("sealed", "")) or {}
    typed = earlier | {name: value for name, value in secrets.items() if value}
    for name in typed:
        form.fields[name].widget.attrs["placeholder"] = "Kept as you entered it"
    return typed, seal(actor, purpose, typed) if typed else ""


def auth_of(values: Mapping[str, Any]) -> dict[str, Any]:
    """From the values of SignInFields."""
    kind = values["auth_kind"]
    auth = {name: values[f"auth_{name}"] for name in _FIELDS_OF_KIND.get(kind, ())}
    if auth.get("client_auth") == "":
        del auth["client_auth"]
    if kind == "basic" and not auth["username"]:
        auth["token"] = auth.pop("password")
    return {"kind": kind} | auth
