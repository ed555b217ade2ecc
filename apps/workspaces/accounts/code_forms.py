"""Two-factor codes as apps show them, such as 123 456."""

from typing import Any

from allauth.mfa.base import forms as signing_in
from allauth.mfa.totp import forms as setting_up


class SpacedCode:
    cleaned_data: dict[str, Any]

    def clean_code(self) -> Any:
        self.cleaned_data["code"] = "".join(filter(str.isalnum, self.cleaned_data["code"]))
        return super().clean_code()  # type: ignore[misc]


class Authenticate(SpacedCode, signing_in.AuthenticateForm):  # type: ignore[misc]
    pass


class Reauthenticate(SpacedCode, signing_in.ReauthenticateForm):  # type: ignore[misc]
    pass


class Activate(SpacedCode, setting_up.ActivateTOTPForm):  # type: ignore[misc]
    pass
