"""The forms of the profile pages. The rules are those of the actions that save profiles."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from apps.tools.admin.profile_seals import seal, unseal
from apps.tools.models import AuthProfile, CertificateProfile
from apps.tools.profiles_auth import auth_with_hints, save_auth_profile
from apps.tools.profiles_mtls import PRIVATE_KEY, save_certificate_profile
from apps.workspaces.access import Actor
from konektor.services.errors import Refusal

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
FIELDS_OF_KIND = {
    "bearer": ("token",),
    "header": ("name", "value"),
    "query": ("name", "value"),
    "basic": ("username", "password"),
    "wsse": ("username", "password"),
    "oauth2": _OAUTH,
    "oauth2_code": ("authorize_url", *_OAUTH),
}


class _KeyArea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class _CertificateArea(forms.Textarea):
    def format_value(self, value: Any) -> str:
        return PRIVATE_KEY.sub("", value or "")


def _text(label: str, help_text: str = "", placeholder: str = "") -> forms.CharField:
    widget = forms.TextInput({"placeholder": placeholder, "autocomplete": "off"})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


def _secret(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        label=label, help_text=help_text, required=False, strip=False, widget=widget
    )


def _pem(label: str, help_text: str, area: type[forms.Textarea]) -> forms.CharField:
    widget = area({"rows": 5, "spellcheck": "false", "data-pem": ""})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


class SignInFields(forms.Form):
    """Each is named `auth_` and its setting."""

    auth_kind = forms.ChoiceField(label="How to sign in", choices=KINDS)
    auth_token = _secret("Token")
    auth_name = _text("Name of the header or query value", placeholder="X-API-Key")
    auth_value = _secret("Key")
    auth_username = _text("Username", "If your API key is the username, leave this empty.")
    auth_password = _secret("Password or key")
    auth_authorize_url = _text("Authorization address", "Where you are sent to allow access.")
    auth_token_url = _text("Token address", placeholder="https://login.shop.example/token")
    auth_client_id = _text("Client ID")
    auth_client_secret = _secret("Client secret")
    auth_scopes = _text("Scopes", "Optional. Separate them with spaces.")
    auth_client_auth = forms.ChoiceField(
        label="Send the client ID and secret",
        choices={"basic": "In a header (usual)", "body": "In the body"},
        required=False,
    )

    def sign_in_fields(self) -> list[tuple[forms.BoundField, str]]:
        """Each field, and the kinds for which it shows."""
        shown = {
            name: [kind for kind, used in FIELDS_OF_KIND.items() if name[5:] in used]
            for name in SignInFields.base_fields
        }
        return [(self[name], " ".join(kinds)) for name, kinds in shown.items() if kinds]


def auth_of(values: Mapping[str, Any]) -> dict[str, Any]:
    """From the values of SignInFields."""
    kind = values["auth_kind"]
    auth = {name: values[f"auth_{name}"] for name in FIELDS_OF_KIND.get(kind, ())}
    if auth.get("client_auth") == "":
        del auth["client_auth"]
    if kind == "basic" and not auth["username"]:
        auth["token"] = auth.pop("password")
    return {"kind": kind} | auth


class ProfileForm(forms.Form):
    """A secret that was typed into a refused form is kept, sealed, for the next try."""

    secret_names: ClassVar[tuple[str, ...]]

    name = forms.CharField(max_length=128, help_text="Tools choose the profile by this name.")
    hosts = forms.CharField(
        widget=forms.Textarea({"rows": 2, "placeholder": "api.shop.example"}),
        help_text="One on each line. It is sent to these and nowhere else. "
        "Adding one later asks for the secret again.",
    )

    def __init__(self, actor: Actor, data: QueryDict | None, profile: Any) -> None:
        self.actor, self.profile = actor, profile
        purpose = f"{type(self).__name__} {profile and profile.pk}"
        self.typed: dict[str, str] = {}
        if data:
            earlier = unseal(actor, purpose, data.get("sealed", "")) or {}
            self.typed = earlier | {name: value for name, value in self._secrets_in(data) if value}
        self.sealed = seal(actor, purpose, self.typed) if self.typed else ""
        super().__init__(data, initial=self._initial() if profile else None)
        for name in self.secret_names:
            if name in self.typed:
                self.fields[name].widget.attrs["placeholder"] = "Kept as you entered it"
            elif hint := self.initial.get(name):
                self.fields[name].widget.attrs["placeholder"] = f"{hint} (leave empty to keep)"

    def saved(self) -> AuthProfile | CertificateProfile | None:
        """None if it was refused; the form then says why."""
        try:
            return self._save(self.cleaned_data | self.typed) if self.is_valid() else None
        except Refusal as refusal:
            for path, problems in (refusal.fields or {"": [refusal.detail]}).items():
                self.add_error(self._field_at(path), " ".join(problems))
        return None

    def _field_at(self, path: str) -> str | None:
        name = path.replace(".", "_")
        return name if name in self.fields else None

    def _secrets_in(self, data: QueryDict) -> list[tuple[str, str]]:
        return [(name, data.get(name, "")) for name in self.secret_names]

    def _initial(self) -> dict[str, Any]:
        return {"name": self.profile.name, "hosts": "\n".join(self.profile.hosts)}

    def _save(self, values: dict[str, Any]) -> AuthProfile | CertificateProfile:
        raise NotImplementedError


class AuthProfileForm(ProfileForm, SignInFields):
    secret_names = ("auth_token", "auth_value", "auth_password", "auth_client_secret")

    def _initial(self) -> dict[str, Any]:
        auth = auth_with_hints(self.profile)
        return (
            super()._initial()
            | {f"auth_{name}": value for name, value in auth}
            | {"auth_scopes": " ".join(auth.scopes), "auth_password": auth.password or auth.token}
        )

    def _field_at(self, path: str) -> str | None:
        is_key = path == "auth.token" and self.cleaned_data["auth_kind"] == "basic"
        return "auth_password" if is_key else super()._field_at(path)

    def _save(self, values: dict[str, Any]) -> AuthProfile:
        data = {"name": values["name"], "hosts": values["hosts"], "auth": auth_of(values)}
        return save_auth_profile(self.actor, data, self.profile)


class CertificateForm(ProfileForm):
    secret_names = ("key", "passphrase")

    certificate = _pem(
        "Client certificate", "In PEM format, with its chain if it has one.", _CertificateArea
    )
    key = _pem("Private key", "Stored encrypted, and never shown again.", _KeyArea)
    passphrase = _secret("Passphrase", "Only if the key is encrypted.")
    ca = _pem(
        "Certificate authority",
        "Optional. Needed when the server's own certificate comes from a private authority.",
        _CertificateArea,
    )

    def _secrets_in(self, data: QueryDict) -> list[tuple[str, str]]:
        bundled = PRIVATE_KEY.search(data.get("certificate", ""))
        return [("key", bundled[0] if bundled else ""), *super()._secrets_in(data)]

    def _initial(self) -> dict[str, Any]:
        shown = {"certificate": self.profile.certificate, "ca": self.profile.ca, "key": "Stored"}
        return super()._initial() | shown

    def _save(self, values: dict[str, Any]) -> CertificateProfile:
        return save_certificate_profile(self.actor, values, self.profile)
