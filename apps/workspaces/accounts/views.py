"""Signing in, and django-allauth's other pages in Konektor's shell."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.response import TemplateResponse
from django.utils.module_loading import import_string

from apps.workspaces import mail
from apps.workspaces.signed_in import find_actor

View = Callable[..., HttpResponse]


def entrance(name: str) -> View:
    """An allauth view, imported at its first use: they weigh on start-up time and memory."""

    def view(request: HttpRequest, **parts: Any) -> HttpResponse:
        response: HttpResponse = import_string(f"allauth.{name}")(request, **parts)
        return response

    return view


def in_shell(name: str, title: str) -> View:
    def view(request: HttpRequest) -> HttpResponse:
        response = entrance(name)(request)
        return _with(response, admin.site.each_context(request) | {"title": title})

    return admin.site.admin_view(view)


def sign_in(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated and find_actor(request) is None:
        return render(request, "account/no_workspace.html", status=403)
    return _with(entrance("account.views.login")(request), {"sso": settings.KONEKTOR_SSO_NAME})


def reset_password(request: HttpRequest) -> HttpResponse:
    if not mail.is_set_up():
        return render(request, "account/no_mail.html")
    return entrance("account.views.password_reset")(request)


def sign_up(request: HttpRequest) -> HttpResponse:
    return render(request, "account/signup_closed.html", status=403)


def _with(response: HttpResponse, context: dict[str, Any]) -> HttpResponse:
    if isinstance(response, TemplateResponse):
        response.context_data = context | (response.context_data or {})
    return response
