"""The forms of the profile pages. The rules are those of the actions that save profiles."""

from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from apps.tools.admin.sign_in_fields import SignInFields, auth_of, keep_typed, secret_input
from apps.tools.models import AuthProfile, CertificateProfile
from apps.tools.profiles_auth import auth_with_hints, save_auth_profile
from apps.tools.profiles_mtls import PRIVATE_KEY, save_certificate_profile
from apps.workspaces.access import Actor
from konektor.services.errors import Refusal


class _KeyArea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class _CertificateArea(forms.Textarea):
    def format_value(self, value: Any) -> str:
        return PRIVATE_KEY.sub("", value or "")


def _pem(label: str, help_text: str, area: type[forms.Textarea]) -> forms.CharField:
    widget = area({"rows": 5, "spellcheck": "false", "data-pem": ""})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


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
        super().__init__(data, initial=self._initial() if profile else None)
        for name in self.secret_names:
            if hint := self.initial.get(name):
                self.fields[name].widget.attrs["placeholder"] = f"{hint} (leave empty to keep)"
        purpose = f"{type(self).__name__} {profile and profile.pk}"
        self.typed, self.sealed = keep_typed(self, actor, purpose, self._secrets())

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

    def _secrets(self) -> dict[str, str]:
        return {name: self.data[name] for name in self.secret_names if self.data.get(name)}

    def _initial(self) -> dict[str, Any]:
        return {"name": self.profile.name, "hosts": "\n".join(self.profile.hosts)}

    def _save(self, values: dict[str, Any]) -> AuthProfile | CertificateProfile:
        raise NotImplementedError


class AuthProfileForm(ProfileForm, SignInFields):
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
    passphrase = secret_input("Passphrase", "Only if the key is encrypted.")
    ca = _pem(
        "Certificate authority",
        "Optional. Needed when the server's own certificate comes from a private authority.",
        _CertificateArea,
    )

    def _secrets(self) -> dict[str, str]:
        bundled = PRIVATE_KEY.search(self.data.get("certificate", ""))
        return {"key": bundled[0] if bundled else ""} | super()._secrets()

    def _initial(self) -> dict[str, Any]:
        shown = {"certificate": self.profile.certificate, "ca": self.profile.ca, "key": "Stored"}
        return super()._initial() | shown

    def _save(self, values: dict[str, Any]) -> CertificateProfile:
        return save_certificate_profile(self.actor, values, self.profile)
