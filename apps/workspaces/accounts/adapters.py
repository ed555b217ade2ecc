"""What django-allauth needs to know about Konektor."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.internal.flows.reauthentication import get_reauthentication_flows
from allauth.core.internal.ratelimit import get_ip
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest
from django.template.loader import render_to_string

from apps.workspaces import mail
from apps.workspaces.fields import cipher
from apps.workspaces.models import User
from apps.workspaces.runtime.process import after_commit, spawn

# In the session: an address that the OpenID provider has vouched for.
PROVED_EMAIL = "proved_email"


class Accounts(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "That e-mail address and password do not match.",
        "too_many_login_attempts": "Too many wrong tries. Wait 15 minutes, then try again.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        # By account and address together, so that a guesser locks nobody else out.
        return f"{super()._get_login_attempts_cache_key(request, **credentials)} {get_ip(request)}"

    def login(self, request: HttpRequest, user: User) -> None:
        super().login(request, user)
        if request.session.pop(PROVED_EMAIL, None) == user.email:
            User.objects.filter(pk=user.pk).update(email_confirmed=True)

    def is_reauthentication_required(self, **_: Any) -> bool:
        """Not of someone who has only single sign-on, and so nothing to type again."""
        return bool(get_reauthentication_flows(self.request.user))

    def get_reset_password_from_key_url(self, key: str) -> str:
        path: str = urlsplit(super().get_reset_password_from_key_url(key)).path
        return settings.KONEKTOR_URL + path

    def send_password_reset_mail(self, user: User, email: str, context: dict[str, Any]) -> None:
        body = render_to_string("account/reset_mail.txt", context)
        letter = ("Choose a new Konektor password", body, user.email)
        # In the background, or the wait would tell a stranger which addresses have an account.
        after_commit(lambda: spawn(asyncio.to_thread(mail.deliver, *letter)))


class TwoFactor(DefaultMFAAdapter):  # type: ignore[misc]
    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": "That code is wrong, or was used already. Try the next one."
    }

    def encrypt(self, text: str) -> str:
        return cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return cipher().decrypt(encrypted_text).decode()
