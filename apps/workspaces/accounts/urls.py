"""Only the allauth pages that Konektor offers. They come before the admin's own addresses."""

from django.conf import settings
from django.urls import path, re_path
from django.views.generic import RedirectView

from apps.workspaces.accounts import joining, views
from apps.workspaces.accounts.views import entrance, in_shell

_TWO_FACTOR = "Two-factor sign-in"
_CODES = "Recovery codes"
_CONFIRM = "Confirm that it is you"

_OPEN = [
    ("logout/", "account_logout", "account.views.logout"),
    ("login/code/", "mfa_authenticate", "mfa.base.views.authenticate"),
    ("reset/sent/", "account_reset_password_done", "account.views.password_reset_done"),
    (
        "reset/done/",
        "account_reset_password_from_key_done",
        "account.views.password_reset_from_key_done",
    ),
]
_SIGNED_IN = [
    ("password/", "account_change_password", "account.views.password_change", "Password"),
    ("password/set/", "account_set_password", "account.views.password_set", "Password"),
    ("confirm/", "account_reauthenticate", "account.views.reauthenticate", _CONFIRM),
    ("confirm/code/", "mfa_reauthenticate", "mfa.base.views.reauthenticate", _CONFIRM),
    ("two-factor/", "mfa_index", "mfa.base.views.index", _TWO_FACTOR),
    ("two-factor/on/", "mfa_activate_totp", "mfa.totp.views.activate_totp", _TWO_FACTOR),
    ("two-factor/off/", "mfa_deactivate_totp", "mfa.totp.views.deactivate_totp", _TWO_FACTOR),
    ("codes/", "mfa_view_recovery_codes", "mfa.recovery_codes.views.view_recovery_codes", _CODES),
    (
        "codes/new/",
        "mfa_generate_recovery_codes",
        "mfa.recovery_codes.views.generate_recovery_codes",
        _CODES,
    ),
]

urlpatterns = [
    path("login/", views.sign_in, name="account_login"),
    path("signup/", views.sign_up, name="account_signup"),
    path("inactive/", RedirectView.as_view(pattern_name="account_login"), name="account_inactive"),
    path("join/<token>/", joining.join, name="invitation"),
    path("reset/", views.reset_password, name="account_reset_password"),
    *(path(route, entrance(view), name=name) for route, name, view in _OPEN),
    re_path(
        r"^reset/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        entrance("account.views.password_reset_from_key"),
        name="account_reset_password_from_key",
    ),
    *(
        path(f"account/{route}", in_shell(view, title), name=name)
        for route, name, view, title in _SIGNED_IN
    ),
]

if settings.KONEKTOR_SSO_NAME:
    from apps.workspaces.accounts import sso

    urlpatterns += [
        path("sso/", sso.start, name="sso"),
        path("sso/callback/", sso.finish, name="sso_callback"),
        path(
            "sso/cancelled/",
            RedirectView.as_view(pattern_name="account_login"),
            name="socialaccount_login_cancelled",
        ),
    ]
