"""Finds what a tool signs in with, at the moment of the call."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeVar
from uuid import UUID

from apps.tools.models import AuthProfile, CertificateProfile, StoredToken
from apps.tools.models.profiles import Profile
from apps.tools.tokens import StoredTokens, UnstoredTokens
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import per_revision
from apps.workspaces.runtime.process import egress
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_sign_in
from konektor.services.executor.definition import Auth, ToolDefinition
from konektor.services.executor.secrets import with_secrets
from konektor.services.executor.signing import OAUTH_KINDS
from konektor.services.executor.values import Credentials, TokenSource
from konektor.services.net.connections import ClientCertificate
from konektor.services.net.egress import origin_of

P = TypeVar("P", bound=Profile)

_origin_of = lru_cache(maxsize=2_048)(origin_of)


def check_profiles(workspace: Workspace, definition: ToolDefinition) -> None:
    """The profiles that a tool names must exist, and be allowed at its address."""
    if definition.auth.kind == "oauth2_code":
        detail = "Signing in with Connect needs an auth profile. Make one, and choose it here."
        raise Refusal("invalid", detail, field="auth.kind")
    if definition.auth.kind == "profile":
        auth = _auth_profile(_auth_profiles_without_secrets(workspace), definition).auth
        try:
            check_sign_in(definition.model_copy(update={"auth": auth}), egress)
        except Refusal as clash:
            raise Refusal(clash.code, clash.detail, field="auth.profile") from None
    if definition.mtls_profile:
        _certificate_profile(workspace, definition)


def auth_without_secrets(workspace: Workspace, definition: ToolDefinition) -> Auth:
    """How the tool signs in, through its profile if it names one. Decrypts nothing."""
    if definition.auth.kind != "profile":
        return definition.auth
    profile = _auth_profiles_without_secrets(workspace).get(definition.auth.profile.casefold())
    return profile.auth if profile else definition.auth


def credentials_for(
    workspace: Workspace,
    definition: ToolDefinition,
    secrets: Mapping[str, str],
    tool_id: UUID | None,
) -> Credentials:
    """Runs inside a unit. `tool_id` is None for a test of settings that are not saved."""
    auth, owner_id = with_secrets(definition.auth, secrets), tool_id
    if auth.kind == "profile":
        profile = _auth_profile(_auth_profiles(workspace), definition)
        auth, owner_id = profile.auth_with_secrets, profile.pk
    certificate = _certificate(workspace, definition) if definition.mtls_profile else None
    tokens = None
    if auth.kind in OAUTH_KINDS:
        hosts = _certificate_profile(workspace, definition).origins if certificate else ()
        presented = certificate if _origin_of(auth.token_url) in hosts else None
        tokens = _tokens(workspace, owner_id, auth, presented)
    return Credentials(auth, secrets, certificate, tokens)


def forget_token(*owner_ids: UUID) -> None:
    """Call it where the workspace is revised too: that empties every process's memory."""
    StoredToken.objects.filter(pk__in=owner_ids).delete()


def references_to(profile: Profile) -> tuple[str, str]:
    """What a tool may call it, in lower case."""
    return profile.name.casefold(), str(profile.pk)


def _by_reference(profiles: Iterable[P]) -> dict[str, P]:
    return {reference: profile for profile in profiles for reference in references_to(profile)}


@per_revision
def _auth_profiles(workspace: Workspace) -> dict[str, AuthProfile]:
    return _by_reference(AuthProfile.objects.filter(workspace=workspace))


@per_revision
def _auth_profiles_without_secrets(workspace: Workspace) -> dict[str, AuthProfile]:
    return _by_reference(AuthProfile.objects.filter(workspace=workspace).defer("secrets"))


@per_revision
def _certificate_profiles(workspace: Workspace) -> dict[str, CertificateProfile]:
    return _by_reference(CertificateProfile.objects.filter(workspace=workspace))


@per_revision
def _token_sources(
    workspace: Workspace,
) -> dict[tuple[UUID, ClientCertificate | None], StoredTokens]:
    return {}


def _tokens(
    workspace: Workspace, owner_id: UUID | None, auth: Auth, certificate: ClientCertificate | None
) -> TokenSource:
    if owner_id is None:
        return UnstoredTokens(auth, certificate)
    sources, key = _token_sources(workspace), (owner_id, certificate)
    if key not in sources or sources[key].auth != auth:
        sources[key] = StoredTokens(workspace.pk, owner_id, auth, certificate)
    return sources[key]


def _auth_profile(profiles: Mapping[str, AuthProfile], definition: ToolDefinition) -> AuthProfile:
    name = definition.auth.profile
    profile = _allowed(profiles, name, definition.url, "auth profile", "auth.profile")
    if profile.auth.kind == "wsse" and not definition.soap:
        detail = f"“{profile.name}” uses WS-Security, which works only with SOAP. Choose another."
        raise Refusal("invalid", detail, field="auth.profile")
    return profile


def _certificate_profile(workspace: Workspace, definition: ToolDefinition) -> CertificateProfile:
    profiles, name = _certificate_profiles(workspace), definition.mtls_profile
    return _allowed(profiles, name, definition.url, "mTLS profile", "mtls_profile")


def _certificate(workspace: Workspace, definition: ToolDefinition) -> ClientCertificate:
    profile = _certificate_profile(workspace, definition)
    if profile.validity == "expired":
        raise Refusal(
            "certificate_expired",
            f"The certificate of “{profile.name}” expired on {profile.expires_at:%Y-%m-%d}. "
            "Staff must put a new one in that mTLS profile.",
            field="mtls_profile",
        )
    return ClientCertificate(profile.certificate, profile.key, profile.ca)


def _allowed(profiles: Mapping[str, P], name: str, url: str, what: str, field: str) -> P:
    profile = profiles.get(name.casefold())
    if profile is None:
        detail = f"There is no {what} called “{name[:128]}”. Make it first, or choose another."
        raise Refusal("unknown_profile", detail, field=field)
    if _origin_of(url) not in profile.origins:
        raise Refusal(
            "address_refused",
            f"The {what} “{profile.name}” may be sent only to {', '.join(profile.hosts)}. "
            "Add this tool's host to the profile, or choose another.",
            field=field,
        )
    return profile
