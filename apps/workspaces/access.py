"""Who is acting, in which workspace, and what they may do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from django.db import models

from apps.workspaces.models import ApiKey, Environment, Membership, Role, Scope, Workspace
from konektor.services.errors import Forbidden, Missing

M = TypeVar("M", bound=models.Model)

_EVERY_SCOPE = frozenset(Scope.values)
_ROLE_SCOPES: dict[str, frozenset[str]] = {
    Role.OWNER: _EVERY_SCOPE,
    Role.ADMIN: _EVERY_SCOPE,
    Role.MEMBER: frozenset({Scope.CONVERSE, Scope.DECIDE, Scope.READ}),
}


@dataclass(frozen=True, slots=True)
class Actor:
    """A member, an API key, or the operator at the command line."""

    workspace: Workspace
    name: str
    scopes: frozenset[str]
    sectors: tuple[str, ...] = ()  # Empty means all.
    member: Membership | None = None
    key: ApiKey | None = None

    @classmethod
    def of_member(cls, member: Membership) -> "Actor":
        scopes = _ROLE_SCOPES[member.role]
        return cls(member.workspace, str(member), scopes, tuple(member.sectors), member=member)

    @classmethod
    def of_key(cls, key: ApiKey, workspace: Workspace) -> "Actor":
        sectors = (key.sector,) if key.sector else ()
        return cls(workspace, f"{key.name} (API key)", frozenset(key.scopes), sectors, key=key)

    @classmethod
    def operator(cls, workspace: Workspace) -> "Actor":
        return cls(workspace, "The command line", _EVERY_SCOPE)

    @property
    def is_owner(self) -> bool:
        return self.member.role == Role.OWNER if self.member else self.key is None

    def may(self, *any_of: str) -> bool:
        return not self.scopes.isdisjoint(any_of)

    def require(self, *any_of: str) -> None:
        if self.may(*any_of):
            return
        if self.member:
            raise Forbidden("missing_scope", "Only an owner or an admin can do this.")
        raise Forbidden("missing_scope", f"This key needs the scope {' or '.join(any_of)}.")

    def require_environment(self, environment: str) -> None:
        """Keys for development and staging are guarded less, so they never act in production."""
        if self.key and self.key.environment != Environment.PROD == environment:
            detail = f"This key is for {self.key.environment}. Use a key for prod."
            raise Forbidden("wrong_environment", detail)

    def vouched_customer(self, given: Mapping[str, Any] | None) -> Mapping[str, Any]:
        fixed: Mapping[str, Any] = (self.key and self.key.customer) or {}
        if fixed and any(fixed.get(name) != value for name, value in (given or {}).items()):
            detail = "This key is fixed to one customer. Leave out `customer`."
            raise Forbidden("customer_fixed", detail)
        return fixed or given or {}

    def covers(self, sector: str) -> bool:
        """What has no sector is everyone's."""
        return not sector or not self.sectors or sector in self.sectors


def parse_id(text: str | UUID, what: str) -> UUID:
    try:
        return text if isinstance(text, UUID) else UUID(text)
    except ValueError:
        raise Missing(what) from None


def fetch(actor: Actor, model: type[M], row_id: str | UUID) -> M:
    """The way from a client's id to a row: another workspace's id is a missing one."""
    what = str(model._meta.verbose_name)
    found = model._base_manager.filter(workspace=actor.workspace, pk=parse_id(row_id, what)).first()
    if found is None:
        raise Missing(what)
    return found
