"""OpenID Connect. The provider proves an address; only an invitation gives it an account."""

from typing import Any, NoReturn

import requests
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView, OAuth2LoginView
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, resolve_url
from django.utils.http import urlencode

from apps.workspaces.accounts.adapters import PROVED_EMAIL
from apps.workspaces.invitations import open_invitations
from apps.workspaces.models import User
from apps.workspaces.runtime.process import log


class SingleSignOn(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        sociallogin.state["process"] = "login"  # Never attach it to whoever is signed in.
        if sociallogin.is_existing:
            return
        proved = [found.email.lower() for found in sociallogin.email_addresses if found.verified]
        if not proved:
            _turn_away(request, sociallogin, "Your provider has not verified your e-mail address.")
        user = User.objects.filter(email=proved[0]).first()
        if user is None:
            if not open_invitations().filter(email=proved[0]).exists():
                _turn_away(request, sociallogin, f"Ask an owner to invite {proved[0]} first.")
            user = User(email=proved[0], name=sociallogin.user.name)
            user.set_unusable_password()
            user.save()
        elif not user.email_confirmed:
            # Someone else may have made this account, and would keep a way into it.
            request.session[PROVED_EMAIL] = user.email
            _turn_away(request, sociallogin, "Sign in with your password once, to connect the two.")
        sociallogin.connect(request, user)

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> Any:
        sociallogin.user.name = str(data.get("name") or "")[:100]
        return sociallogin.user


def start(request: HttpRequest) -> HttpResponse:
    return _through(OAuth2LoginView, request) if request.POST else redirect("account_login")


def finish(request: HttpRequest) -> HttpResponse:
    return _through(OAuth2CallbackView, request)


def _through(view: Any, request: HttpRequest) -> HttpResponse:
    provider = get_adapter().get_provider(request, "openid_connect")
    try:
        response: HttpResponse = view.adapter_view(provider.get_oauth2_adapter(request))(request)
    except (requests.RequestException, KeyError) as error:
        log.warning("The OpenID provider at KONEKTOR_OIDC_ISSUER failed: %r", error)
        messages.error(request, "Your provider did not answer properly. Try again later.")
        return redirect("account_login")
    return response


def _turn_away(request: HttpRequest, sociallogin: Any, reason: str) -> NoReturn:
    messages.error(request, reason)
    after = urlencode({"next": sociallogin.get_redirect_url(request) or "/admin/"})
    raise ImmediateHttpResponse(redirect(f"{resolve_url('account_login')}?{after}"))
