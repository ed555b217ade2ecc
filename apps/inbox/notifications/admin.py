"""The Notifications page: each member's own e-mail, and for admins the team's Slack."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.inbox.notifications import actions
from apps.inbox.notifications.models import MailSubscription
from apps.inbox.notifications.shapes import slack_json
from apps.inbox.webhooks.models import Delivery, DeliveryStatus
from apps.workspaces import mail
from apps.workspaces.access import Actor
from apps.workspaces.admin.forms import submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.runtime.process import run_on_loop

PAGE = "admin:notifications"

links.append(Link("Workspace", 15, "Notifications", "notifications", PAGE, Scope.DECIDE))


class SlackForm(forms.Form):
    url = forms.CharField(
        label="Incoming webhook address",
        widget=forms.TextInput({"autocomplete": "off", "inputmode": "url"}),
        help_text="In Slack, add “Incoming Webhooks” to a channel and copy its address. "
        "It is a secret, so it is not shown again.",
    )


@admin_page("notifications/", name="notifications", scope=Scope.DECIDE)
def notifications(request: HttpRequest, actor: Actor) -> HttpResponse:
    button = request.POST.get("do", "")
    if button == "slack":
        actor.require(Scope.CONFIGURE)  # A member has no form on which to see a refusal.
    form = SlackForm(request.POST if button == "slack" else None)
    if submit(form, lambda data: actions.set_slack(actor, data)):
        messages.success(request, "The address was saved. Send a test to check it.")
        return redirect(PAGE)
    if button in _BUTTONS:
        _BUTTONS[button](request, actor)
        return redirect(PAGE)
    context = {
        "title": "Notifications",
        "can_mail": mail.is_set_up(),
        "wants_mail": MailSubscription.objects.filter(member=actor.member).exists(),
    }
    slack = {"form": form, **_slack(actor)} if actor.may(Scope.CONFIGURE) else {}
    return render_page(request, "notifications/page.html", context | slack)


def _slack(actor: Actor) -> dict[str, Any]:
    hook = actions.find_slack(actor)
    if hook is None:
        return {}
    tried = Delivery.objects.filter(receiver=hook.pk).exclude(answer="", http_status=None)
    last = tried.order_by("-pk").first()
    failure = last if last and last.status != DeliveryStatus.DELIVERED else None
    return {"slack": slack_json(hook), "failure": failure}


def _choose_mail(request: HttpRequest, actor: Actor) -> None:
    wanted = "wanted" in request.POST
    actions.choose_mail(actor, wanted)
    messages.success(request, f"You will get {'an' if wanted else 'no'} e-mail when a card waits.")


def _test(request: HttpRequest, actor: Actor) -> None:
    receipt = run_on_loop(actions.send_test(actions.access_slack(actor)))
    if receipt.delivered:
        messages.success(request, "The test was sent. Look for it in the channel.")
    else:
        status = f"The answer was {receipt.http_status}. " if receipt.http_status else ""
        messages.error(request, f"The test did not arrive. {status}{receipt.answer}")


def _remove(request: HttpRequest, actor: Actor) -> None:
    actions.remove_slack(actor)
    messages.success(request, "Cards are no longer posted to the channel.")


_BUTTONS = {"mail": _choose_mail, "test": _test, "remove": _remove}
