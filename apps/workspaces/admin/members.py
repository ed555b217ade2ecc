"""The Members page: the team, and who is invited."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from apps.workspaces import invitations, mail, members
from apps.workspaces.access import Actor, fetch
from apps.workspaces.admin.forms import InvitationForm, MemberForm, submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Invitation, Membership, Scope
from apps.workspaces.pages import admin_page, ask_to_confirm, render_page
from konektor.services.errors import Conflict

links.append(Link("Workspace", 10, "Members", "group", "admin:members", Scope.CONFIGURE))


@admin_page("members/", name="members", scope=Scope.CONFIGURE)
def team(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = InvitationForm(actor, request.POST or None)
    invited, link = submit(form, lambda data: invitations.invite(actor, data)) or (None, None)
    if invited and not link:
        messages.success(request, f"The invitation is on its way to {invited}.")
        return redirect("admin:members")
    context = {
        "title": "Members",
        "form": InvitationForm(actor) if invited else form,
        "invited": invited,
        "link": link,
        "members": members.members_of(actor.workspace).order_by("pk"),
        "invitations": invitations.open_invitations()
        .filter(workspace=actor.workspace)
        .order_by("pk"),
        "roles": members.roles_for(actor),
        "can_mail": mail.is_set_up(),
    }
    return render_page(request, "workspaces/members.html", context)


@admin_page("members/<id>/", name="member", scope=Scope.CONFIGURE)
def change(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    member = fetch(actor, Membership, id)
    members.require_say_over(actor, member.role)
    form = MemberForm(actor, request.POST or None, initial=members.audited(member))
    if changed := submit(form, lambda data: members.change_member(actor, member, data)):
        messages.success(request, f"{member} was saved.")
        stepped_down = changed == actor.member and not Actor.of_member(changed).may(Scope.CONFIGURE)
        return redirect("admin:index" if stepped_down else "admin:members")
    context = {"title": str(member), "member": member, "form": form}
    return render_page(request, "workspaces/member.html", context)


@admin_page("members/<id>/remove/", name="remove_member", scope=Scope.READ)
def remove(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    member = fetch(actor, Membership, id)
    leaving = member == actor.member
    if not leaving:
        members.require_say_over(actor, member.role)
    if request.method == "POST":
        try:
            members.remove_member(actor, member)
        except Conflict as conflict:
            messages.error(request, conflict.detail)
            return redirect("admin:members")
        messages.success(request, f"{member} is no longer in {actor.workspace}.")
        return redirect("admin:index" if leaving else "admin:members")
    return ask_to_confirm(
        request,
        f"Leave {actor.workspace}?" if leaving else f"Remove {member}?",
        "Access ends at once, and only a new invitation gives it back. Open invitations made by "
        "this account are withdrawn. API keys stay until they are revoked.",
        verb="Leave" if leaving else "Remove",
        back="admin:index" if leaving else "admin:members",
    )


@admin_page("invitations/<id>/revoke/", name="revoke_invitation", scope=Scope.CONFIGURE)
@require_POST
def revoke(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    invitation = fetch(actor, Invitation, id)
    invitations.revoke_invitation(actor, invitation)
    messages.success(request, f"The link for {invitation} no longer works.")
    return redirect("admin:members")
