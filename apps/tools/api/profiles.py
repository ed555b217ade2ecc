from functools import partial
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.tools import profiles_connecting as connecting
from apps.tools.api import profile_shapes as shapes
from apps.tools.models import AuthProfile, CertificateProfile, Tool
from apps.tools.profiles import delete_profile, tools_by_name, tools_using
from apps.tools.profiles_auth import auth_with_hints, save_auth_profile
from apps.tools.profiles_mtls import CertificateSettings, save_certificate_profile, subject_of
from apps.workspaces.access import fetch
from apps.workspaces.api.base import Endpoint
from apps.workspaces.fields import secret_hint
from apps.workspaces.models import Scope


def _profile_json(
    profile: AuthProfile | CertificateProfile, among: list[Tool] | None
) -> dict[str, Any]:
    tools = [tool.name for tool in tools_using(profile, among)]
    return {"id": profile.pk, "name": profile.name, "hosts": profile.hosts, "tools": tools}


def _auth_json(profile: AuthProfile, among: list[Tool] | None = None) -> dict[str, Any]:
    return _profile_json(profile, among) | {
        "auth": auth_with_hints(profile).model_dump(mode="json"),
        "connection": connecting.status_of(profile),
    }


def _certificate_json(
    profile: CertificateProfile, among: list[Tool] | None = None
) -> dict[str, Any]:
    return _profile_json(profile, among) | {
        "certificate": profile.certificate,
        "key": secret_hint(""),
        "ca": profile.ca,
        "subject": subject_of(profile),
        "expires_at": profile.expires_at,
        "validity": profile.validity,
    }


def _connection_json(profile: AuthProfile) -> dict[str, Any]:
    connecting.check_connectable(profile)
    return {"status": connecting.status_of(profile), "redirect_uri": connecting.redirect_address()}


class AuthProfiles(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(operation_id="auth_profiles_list", responses=shapes.SavedAuthProfiles)
    def get(self, request: Request) -> Response:
        as_json = partial(_auth_json, among=tools_by_name(self.actor.workspace.pk))
        return self.page(AuthProfile.objects.filter(workspace=self.actor.workspace), as_json)

    @extend_schema(request=shapes.AuthProfileInput, responses={201: shapes.SavedAuthProfile})
    def post(self, request: Request) -> Response:
        return Response(_auth_json(save_auth_profile(self.actor, self.data)), 201)


class OneAuthProfile(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(responses=shapes.SavedAuthProfile)
    def get(self, request: Request, id: str) -> Response:
        return Response(_auth_json(fetch(self.actor, AuthProfile, id)))

    @extend_schema(request=shapes.AuthProfileChanges, responses=shapes.SavedAuthProfile)
    def patch(self, request: Request, id: str) -> Response:
        """A blank secret keeps the stored one, unless it would now go somewhere new."""
        profile = fetch(self.actor, AuthProfile, id)
        return Response(_auth_json(save_auth_profile(self.actor, self.data, profile)))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        delete_profile(self.actor, fetch(self.actor, AuthProfile, id))
        return Response(status=204)


class Connection(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(responses=shapes.Connection)
    def get(self, request: Request, id: str) -> Response:
        return Response(_connection_json(fetch(self.actor, AuthProfile, id)))

    @extend_schema(request=shapes.RefreshTokenSerializer, responses=shapes.Connection)
    def put(self, request: Request, id: str) -> Response:
        """Connects the profile with a refresh token that was obtained elsewhere."""
        profile = fetch(self.actor, AuthProfile, id)
        given = shapes.RefreshTokenSerializer().run_validation(request.data)
        connecting.supply_refresh_token(self.actor, profile, given["refresh_token"])
        return Response(_connection_json(profile))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        connecting.disconnect(self.actor, fetch(self.actor, AuthProfile, id))
        return Response(status=204)


class Certificates(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(operation_id="mtls_profiles_list", responses=shapes.SavedCertificates)
    def get(self, request: Request) -> Response:
        profiles = CertificateProfile.objects.filter(workspace=self.actor.workspace)
        as_json = partial(_certificate_json, among=tools_by_name(self.actor.workspace.pk))
        return self.page(profiles.defer("key"), as_json)

    @extend_schema(request=CertificateSettings, responses={201: shapes.SavedCertificate})
    def post(self, request: Request) -> Response:
        return Response(_certificate_json(save_certificate_profile(self.actor, self.data)), 201)


class OneCertificate(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(responses=shapes.SavedCertificate)
    def get(self, request: Request, id: str) -> Response:
        return Response(_certificate_json(fetch(self.actor, CertificateProfile, id)))

    @extend_schema(request=shapes.CertificateChanges, responses=shapes.SavedCertificate)
    def patch(self, request: Request, id: str) -> Response:
        """A blank key keeps the stored one, unless a host is added."""
        profile = fetch(self.actor, CertificateProfile, id)
        return Response(_certificate_json(save_certificate_profile(self.actor, self.data, profile)))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        delete_profile(self.actor, fetch(self.actor, CertificateProfile, id))
        return Response(status=204)


urlpatterns = [
    path("auth-profiles", AuthProfiles.as_view()),
    path("auth-profiles/<str:id>", OneAuthProfile.as_view()),
    path("auth-profiles/<str:id>/connection", Connection.as_view()),
    path("mtls-profiles", Certificates.as_view()),
    path("mtls-profiles/<str:id>", OneCertificate.as_view()),
]
