"""Invitations: the only way to an account, and into someone else's workspace.

A link never opens an account that exists. One that the inviter saw proves nothing about the
address either, so the account that it makes is unconfirmed, and gives way to a mailed link.
"""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from apps.workspaces import audit, mail, members, outbox
from apps.workspaces.access import Actor
from apps.workspaces.api.errors import validated
from apps.workspaces.api.serializers import InvitationSerializer
from apps.workspaces.creation import create_user
from apps.workspaces.keys import digest_of
from apps.workspaces.models import AuditEntry, Invitation, Membership, User
from konektor.services.errors import Conflict, Forbidden, Missing, Refusal, TooMany

LIFETIME = timedelta(days=7)
MOST_PER_HOUR = 50


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def find_invitation(token: str) -> Invitation | None:
    return open_invitations().select_related("workspace").filter(digest=digest_of(token)).first()


def invite(actor: Actor, data: dict[str, Any]) -> tuple[Invitation, str | None]:
    """Returns the link too, unless it was mailed. Replaces an earlier invitation."""
    values = validated(InvitationSerializer(), data)
    if values["mailed"] and not mail.is_set_up():
        detail = "This Konektor cannot send e-mail, as EMAIL_URL is not set. Invite by link."
        raise Refusal("mail_not_set_up", detail, field="send_email")
    token = secrets.token_urlsafe(32)
    invitation = _store(actor, values, token)
    link = settings.KONEKTOR_URL + reverse("invitation", args=[token])
    if not invitation.mailed:
        return invitation, link
    context = {"inviter": actor.name, "invitation": invitation, "link": link, "days": LIFETIME.days}
    body = render_to_string("workspaces/invitation_mail.txt", context)
    if not mail.deliver(f"Join {actor.workspace} on Konektor", body, invitation.email):
        revoke_invitation(actor, invitation)
        detail = "The mail server did not take the e-mail. Check the address, or invite by link."
        raise Refusal("mail_failed", detail, status=502)
    return invitation, None


@transaction.atomic
def revoke_invitation(actor: Actor, invitation: Invitation) -> None:
    members.require_say_over(actor, invitation.role)
    audit.record(actor, "revoked", invitation, before=_audited(invitation))
    invitation.delete()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> Membership:
    """`user` must be signed in, or just made."""
    if user.email != invitation.email:
        raise Forbidden("wrong_account", f"This invitation is for {invitation.email}.")
    if not open_invitations().filter(pk=invitation.pk).delete()[0]:
        raise Missing("invitation")
    if invitation.mailed:
        User.objects.filter(pk=user.pk).update(email_confirmed=True)
    member, _ = Membership.objects.get_or_create(
        workspace=invitation.workspace,
        user=user,
        defaults={"role": invitation.role, "sectors": invitation.sectors},
    )
    audit.record(Actor.of_member(member), "joined", member, after=members.audited(member))
    outbox.rights_changed.emit(member.workspace)
    return member


def may_sign_up(invitation: Invitation) -> bool:
    holder = User.objects.filter(email=invitation.email).first()
    return holder is None or (invitation.mailed and not holder.email_confirmed)


@transaction.atomic
def sign_up(invitation: Invitation, name: str, password: str) -> Membership:
    if not may_sign_up(invitation):
        raise Conflict("account_exists", "This address has an account. Sign in to accept.")
    for holder in User.objects.filter(email=invitation.email, email_confirmed=False):
        _close_account(holder)
    user = create_user(invitation.email, password, name, confirmed=invitation.mailed)
    return accept(invitation, user)


def _close_account(user: User) -> None:
    """Frees its address. What it did stays on record, and none of its rights pass on."""
    for member in user.memberships.all():
        actor = Actor.of_member(member)
        audit.record(actor, "lost the address of", member, before=members.audited(member))
        member.delete()
        outbox.rights_changed.emit(actor.workspace)
    user.name, user.email, user.is_active = str(user)[:100], f"{user.pk}@closed.invalid", False
    user.save()


@transaction.atomic
def _store(actor: Actor, values: dict[str, Any], token: str) -> Invitation:
    actor = members.hold_team(actor)
    earlier = Invitation.objects.filter(workspace=actor.workspace, email=values["email"])
    replaced = earlier.filter(expires_at__gt=timezone.now()).values_list("role", flat=True)
    members.require_say_over(actor, values["role"], *replaced)
    if members.members_of(actor.workspace).filter(user__email=values["email"]).exists():
        raise Refusal("already_member", f"{values['email']} is a member already.", field="email")
    _keep_pace(actor)
    earlier.delete()
    invitation = Invitation.objects.create(
        workspace=actor.workspace,
        digest=digest_of(token),
        by_member=actor.member,
        by_key=actor.key,
        expires_at=timezone.now() + LIFETIME,
        **values,
    )
    audit.record(actor, "invited", invitation, after=_audited(invitation))
    return invitation


def _keep_pace(actor: Actor) -> None:
    """Invitations must not become a way to send bulk mail."""
    since = timezone.now() - timedelta(hours=1)
    sent = AuditEntry.objects.filter(
        workspace=actor.workspace, action="invited", created_at__gt=since
    )
    if sent.count() >= MOST_PER_HOUR:
        detail = f"A workspace can invite {MOST_PER_HOUR} people an hour. Try again later."
        raise TooMany(detail, retry_after=3600)


def _audited(invitation: Invitation) -> dict[str, Any]:
    return {"role": invitation.role, "sectors": invitation.sectors, "mailed": invitation.mailed}
