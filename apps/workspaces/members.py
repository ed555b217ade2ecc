"""Who belongs to a workspace, in which role."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from apps.workspaces import audit, outbox
from apps.workspaces.access import Actor, fetch
from apps.workspaces.api.errors import validated
from apps.workspaces.api.serializers import MemberSerializer
from apps.workspaces.models import Invitation, Membership, Role, Scope, Workspace
from konektor.services.errors import Conflict, Forbidden

_RANKS: list[str] = [Role.MEMBER, Role.ADMIN, Role.OWNER]


def members_of(workspace: Workspace) -> QuerySet[Membership]:
    return Membership.objects.filter(workspace=workspace).select_related("user")


def roles_for(actor: Actor) -> list[str]:
    """The roles that this actor may give and take away."""
    return _RANKS if actor.is_owner else _RANKS[:-1]


def require_say_over(actor: Actor, *roles: str) -> None:
    actor.require(Scope.CONFIGURE)
    if any(role not in roles_for(actor) for role in roles):
        raise Forbidden("owners_only", "Only an owner can make, change or remove an owner.")


def hold_team(actor: Actor) -> Actor:
    """Makes changes to the team take turns. Returns the actor with the role they have by then."""
    actor.workspace.revise()
    return Actor.of_member(fetch(actor, Membership, actor.member.pk)) if actor.member else actor


@transaction.atomic
def change_member(actor: Actor, member: Membership, data: dict[str, Any]) -> Membership:
    values = validated(MemberSerializer(), data)
    actor = hold_team(actor)
    member = fetch(actor, Membership, member.pk)
    role = values.get("role", member.role)
    require_say_over(actor, member.role, role)
    before = audited(member)
    if _RANKS.index(role) < _RANKS.index(member.role):
        _keep_an_owner(member)
        # A link that they kept would give the old role back.
        Invitation.objects.filter(by_member=member).delete()
    member.role, member.sectors = role, values.get("sectors", member.sectors)
    if audited(member) != before:
        member.save()
        audit.record(actor, "changed", member, before=before, after=audited(member))
        outbox.rights_changed.emit(member.workspace)
    return member


@transaction.atomic
def remove_member(actor: Actor, member: Membership) -> None:
    """Anyone may remove themselves."""
    actor = hold_team(actor)
    member = fetch(actor, Membership, member.pk)
    leaving = member == actor.member
    if not leaving:
        require_say_over(actor, member.role)
    _keep_an_owner(member)
    audit.record(actor, "left" if leaving else "removed", member, before=audited(member))
    member.delete()
    outbox.rights_changed.emit(member.workspace)


def audited(member: Membership) -> dict[str, Any]:
    return {"email": member.user.email, "role": member.role, "sectors": member.sectors}


def _keep_an_owner(member: Membership) -> None:
    owners = members_of(member.workspace).filter(role=Role.OWNER, user__is_active=True)
    if member.role == Role.OWNER and not owners.exclude(pk=member.pk).exists():
        raise Conflict("last_owner", "A workspace needs an owner. Make someone else one first.")
