"""OAuth access tokens: kept in memory and in the database, and renewed by one caller at a time."""

import asyncio
import time
from dataclasses import asdict, dataclass, field, replace
from uuid import UUID

from django.utils import timezone

from apps.tools.models import AuthProfile, StoredToken, Tool
from apps.workspaces.fields import new_id
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.process import network, spawn
from apps.workspaces.runtime.sweeper import Leases, lease_end
from konektor.services.errors import Refusal
from konektor.services.executor import oauth
from konektor.services.executor.definition import Auth
from konektor.services.executor.secrets import with_secrets
from konektor.services.net.connections import ClientCertificate

EARLY_SECONDS = 60
POLL_SECONDS = 0.05
PAUSE_SECONDS = 5  # After a failed early renewal, while the old token still works.

_leases = Leases(StoredToken, "claim")


@dataclass(frozen=True, slots=True, repr=False)
class Held:
    access_token: str = ""
    refresh_token: str = ""
    expires_at: float | None = None
    renew_at: float | None = None

    @classmethod
    def issued(cls, token: oauth.Token) -> "Held":
        end = token.expires_at
        early = None if end is None else end - min(EARLY_SECONDS, (end - time.time()) / 4)
        return cls(token.access_token, token.refresh_token, end, early)

    @classmethod
    def of(cls, row: StoredToken) -> "Held":
        return cls(**(row.token or {}))

    def works(self, rejected: str | None = None) -> bool:
        return self.access_token not in ("", rejected) and _is_ahead(self.expires_at)

    def is_fresh(self, rejected: str | None) -> bool:
        return self.works(rejected) and _is_ahead(self.renew_at)


@dataclass(slots=True, repr=False)
class UnstoredTokens:
    """For a test of settings that are not saved."""

    auth: Auth
    certificate: ClientCertificate | None = None

    async def access_token(self, *, rejected: str | None = None) -> str:
        return (await oauth.fetch_token(network, self.auth, self.certificate)).access_token


@dataclass(slots=True, repr=False)
class StoredTokens:
    """The tokens of one tool or profile. Use it for no longer than one workspace revision."""

    workspace_id: UUID
    owner_id: UUID
    auth: Auth
    certificate: ClientCertificate | None = None
    _held: Held = Held()
    _renewals: dict[str | None, asyncio.Task[Held | Refusal]] = field(default_factory=dict)

    async def access_token(self, *, rejected: str | None = None) -> str:
        if self._held.is_fresh(rejected):
            return self._held.access_token
        if rejected not in self._renewals:
            self._renewals[rejected] = spawn(self._shared_renewal(rejected))
        # It outlives a caller's deadline, or a rotated refresh token would be lost.
        result = await asyncio.shield(self._renewals[rejected])
        if isinstance(result, Refusal):
            raise result
        return result.access_token

    async def _shared_renewal(self, rejected: str | None) -> Held | Refusal:
        try:
            self._held = await self._stored_or_renewed(rejected)
        except Refusal as refusal:
            self._held = Held()
            return refusal
        finally:
            del self._renewals[rejected]
        return self._held

    async def _stored_or_renewed(self, rejected: str | None) -> Held:
        claim = new_id()
        with _leases.hold(claim):
            while (row := await unit(self._read_or_claim, claim, rejected)).claim != claim:
                if (held := Held.of(row)).works(rejected):
                    return held
                await asyncio.sleep(POLL_SECONDS)
            return await self._renew(row, rejected)

    def _read_or_claim(self, claim: UUID, rejected: str | None) -> StoredToken:
        # Takes turns with every change of configuration, and with other claims.
        Workspace.objects.select_for_update(no_key=True).get(pk=self.workspace_id)
        if self._present_auth() != self.auth:
            raise _changed()
        row, _ = StoredToken.objects.get_or_create(id=self.owner_id, workspace_id=self.workspace_id)
        held = Held.of(row)
        if held.is_fresh(rejected) or (row.lease_until and row.lease_until > timezone.now()):
            return row
        if self.auth.kind == "oauth2" or held.refresh_token:
            # A holder whose lease lapsed may have stored its token since the row was read.
            unchanged = StoredToken.objects.filter(pk=row.pk, claim=row.claim)
            if unchanged.update(claim=claim, lease_until=lease_end()):
                row.claim = claim
        elif not held.works(rejected):
            raise _not_connected()
        return row

    def _present_auth(self) -> Auth | None:
        if profile := rows.first(AuthProfile, id=self.owner_id):
            return profile.auth_with_secrets
        tool = rows.first(Tool, id=self.owner_id)
        return with_secrets(tool.definition.auth, tool.secrets) if tool else None

    async def _renew(self, row: StoredToken, rejected: str | None) -> Held:
        old = Held.of(row)
        try:
            new = Held.issued(await self._ask(old))
        except oauth.TokenError as error:
            revoked = error.revoked and self.auth.kind == "oauth2_code"
            await unit(_release, row, None if revoked else old, revoked=revoked)
            if revoked:
                raise _not_connected() from None
            if not old.works(rejected):
                raise
            return replace(old, renew_at=time.time() + PAUSE_SECONDS)
        await unit(_release, row, new)
        return new

    async def _ask(self, old: Held) -> oauth.Token:
        if self.auth.kind == "oauth2":
            return await oauth.fetch_token(network, self.auth, self.certificate)
        return await oauth.refresh_token(network, self.auth, old.refresh_token, self.certificate)


def _release(row: StoredToken, held: Held | None, *, revoked: bool = False) -> None:
    """A change of credentials deletes the row, and with it the claim of a renewal in flight."""
    ended = {"token": held and asdict(held), "revoked": revoked, "claim": None, "lease_until": None}
    if not StoredToken.objects.filter(pk=row.pk, claim=row.claim).update(**ended):
        raise _changed()


def _is_ahead(moment: float | None) -> bool:
    return moment is None or moment > time.time()


def _changed() -> Refusal:
    detail = "The sign-in was changed while this call was starting. Try again."
    return Refusal("credentials_changed", detail)


def _not_connected() -> Refusal:
    detail = "This tool's auth profile is not connected. Staff must open it and choose Connect."
    return Refusal("not_connected", detail)
