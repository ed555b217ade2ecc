"""The pages of auth profiles and mTLS profiles."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from apps.tools import profiles_connecting as connecting
from apps.tools.admin.profile_forms import AuthProfileForm, CertificateForm, ProfileForm
from apps.tools.admin.sign_in_fields import KINDS
from apps.tools.models import AuthProfile, CertificateProfile
from apps.tools.models.profiles import Profile
from apps.tools.profiles import delete_profile, tools_using
from apps.tools.profiles_mtls import subject_of
from apps.workspaces.access import Actor, fetch
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import MemberView, admin_page, render_page
from konektor.services.errors import Conflict, Refusal

AUTH_LIST = "admin:tools_authprofile_changelist"
CERTIFICATE_LIST = "admin:tools_certificateprofile_changelist"

links.append(Link("Workspace", 34, "Auth profiles", "passkey", AUTH_LIST, Scope.CONFIGURE))
links.append(
    Link("Workspace", 36, "mTLS profiles", "verified_user", CERTIFICATE_LIST, Scope.CONFIGURE)
)


def auth_profiles(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = AuthProfile.objects.filter(workspace=actor.workspace).defer("secrets").order_by("name")
    listed = [(each, KINDS[each.auth.kind], connecting.status_of(each)) for each in found]
    context = {"title": "Auth profiles", "profiles": listed}
    return render_page(request, "tools/profile_auth_list.html", context)


def auth_profile(request: HttpRequest, actor: Actor, id: str | None = None) -> HttpResponse:
    profile = fetch(actor, AuthProfile, id) if id else None
    context = {
        "title": profile.name if profile else "New auth profile",
        "status": profile and connecting.status_of(profile),
        "redirect_address": connecting.redirect_address(),
    }
    form = AuthProfileForm(actor, request.POST or None, profile)
    return _edit(request, form, "tools/profile_auth.html", context)


def certificate_profiles(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = CertificateProfile.objects.filter(workspace=actor.workspace).defer("key")
    context = {"title": "mTLS profiles", "profiles": found.order_by("name")}
    return render_page(request, "tools/profile_mtls_list.html", context)


def certificate_profile(request: HttpRequest, actor: Actor, id: str | None = None) -> HttpResponse:
    profile = fetch(actor, CertificateProfile, id) if id else None
    context = {
        "title": profile.name if profile else "New mTLS profile",
        "subject": profile and subject_of(profile),
    }
    form = CertificateForm(actor, request.POST or None, profile)
    return _edit(request, form, "tools/profile_mtls.html", context)


@require_POST
def delete_auth_profile(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    return _delete(request, actor, fetch(actor, AuthProfile, id), AUTH_LIST)


@require_POST
def delete_certificate_profile(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    return _delete(request, actor, fetch(actor, CertificateProfile, id), CERTIFICATE_LIST)


@require_POST
def connect(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    profile = fetch(actor, AuthProfile, id)
    try:
        return HttpResponseRedirect(connecting.start_connecting(actor, profile, request.session))
    except Conflict as conflict:
        messages.error(request, conflict.detail)
    return _page_of(profile)


def callback(request: HttpRequest, actor: Actor) -> HttpResponse:
    try:
        profile = connecting.finish_connecting(actor, request.GET, request.session)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
        return redirect(AUTH_LIST)
    messages.success(request, f"“{profile.name}” is connected.")
    return _page_of(profile)


@require_POST
def disconnect(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    profile = fetch(actor, AuthProfile, id)
    try:
        connecting.disconnect(actor, profile)
        messages.success(request, f"“{profile.name}” is disconnected.")
    except Conflict as conflict:
        messages.error(request, conflict.detail)
    return _page_of(profile)


def _edit(
    request: HttpRequest, form: ProfileForm, template: str, context: dict[str, Any]
) -> HttpResponse:
    if saved := form.saved():
        messages.success(request, f"“{saved.name}” is saved.")
        return _page_of(saved)
    profile = form.profile
    shared = {"form": form, "profile": profile, "tools": profile and tools_using(profile)}
    return render_page(request, template, context | shared)


def _delete(request: HttpRequest, actor: Actor, profile: Profile, list_name: str) -> HttpResponse:
    try:
        delete_profile(actor, profile)
    except Conflict as conflict:
        messages.error(request, conflict.detail)
        return _page_of(profile)
    messages.success(request, f"“{profile.name}” is deleted.")
    return redirect(list_name)


def _page_of(profile: Profile) -> HttpResponse:
    return redirect(f"admin:tools_{profile._meta.model_name}_change", id=profile.pk)


_PAGES: list[tuple[str, str, MemberView]] = [
    ("authprofile/", "authprofile_changelist", auth_profiles),
    ("authprofile/add/", "authprofile_add", auth_profile),
    ("authprofile/callback/", "authprofile_callback", callback),
    ("authprofile/<id>/change/", "authprofile_change", auth_profile),
    ("authprofile/<id>/delete/", "authprofile_delete", delete_auth_profile),
    ("authprofile/<id>/connect/", "authprofile_connect", connect),
    ("authprofile/<id>/disconnect/", "authprofile_disconnect", disconnect),
    ("certificateprofile/", "certificateprofile_changelist", certificate_profiles),
    ("certificateprofile/add/", "certificateprofile_add", certificate_profile),
    ("certificateprofile/<id>/change/", "certificateprofile_change", certificate_profile),
    ("certificateprofile/<id>/delete/", "certificateprofile_delete", delete_certificate_profile),
]
for _route, _name, _view in _PAGES:
    admin_page(f"tools/{_route}", name=f"tools_{_name}", scope=Scope.CONFIGURE)(_view)
