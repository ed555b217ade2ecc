"""The Webhooks pages."""

import json

from django import forms
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.inbox.webhooks import actions
from apps.inbox.webhooks.deliveries import KEPT_FOR
from apps.inbox.webhooks.models import Delivery, DeliveryStatus, EventType, Webhook
from apps.workspaces.access import Actor, fetch
from apps.workspaces.admin.forms import submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.fields import secret_hint
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, ask_to_confirm, render_page
from apps.workspaces.paging import page_of
from konektor.services.errors import Conflict
from konektor.services.net.egress import parse_url

LIST = "admin:webhooks"
PAGE_SIZE = 25
_FILTERS = {
    "": "All",
    DeliveryStatus.PENDING: "Waiting",
    DeliveryStatus.FAILED: "Failed",
    DeliveryStatus.DELIVERED: "Delivered",
}

links.append(Link("Workspace", 25, "Webhooks", "webhook", LIST, Scope.CONFIGURE))


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address",
        widget=forms.TextInput({"placeholder": "https://", "inputmode": "url"}),
        help_text="Konektor posts each event here. Moving to another site gives a new secret.",
    )
    events = forms.MultipleChoiceField(
        choices=EventType.choices,
        initial=[EventType.MESSAGE_CREATED],
        error_messages={"required": "Tick at least one event."},
    )


@admin_page("webhooks/", name="webhooks", scope=Scope.CONFIGURE)
def webhook_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    webhooks = actions.webhooks_of(actor).annotate(telling=_most_telling()).order_by("-pk")
    deliveries = Delivery.objects.defer("payload").in_bulk([each.telling for each in webhooks])
    listed = [(each, deliveries.get(each.telling)) for each in webhooks]
    return render_page(request, "webhooks/list.html", {"title": "Webhooks", "webhooks": listed})


def _most_telling() -> Coalesce:
    """A delivery that waits for another attempt, or else the newest that was tried."""
    tried = Delivery.objects.filter(receiver=OuterRef("pk"), attempts__gt=0).values("pk")
    retrying = tried.filter(due_at__isnull=False).order_by("due_at")
    return Coalesce(Subquery(retrying[:1]), Subquery(tried.order_by("-pk")[:1]))


@admin_page("webhooks/new/", name="new_webhook", scope=Scope.CONFIGURE)
def create(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = WebhookForm(request.POST or None)
    if made := submit(form, lambda data: actions.create_webhook(actor, data)):
        return _show_secret(request, *made)
    return render_page(request, "webhooks/form.html", {"title": "New webhook", "form": form})


@admin_page("webhooks/<id>/", name="webhook", scope=Scope.CONFIGURE)
def delivery_log(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    webhook = fetch(actor, Webhook, id)
    if request.method == "POST":
        try:
            actions.resend(actor, id, request.POST.get("delivery", ""))
            messages.success(request, "It is being sent again. Reload to see how it went.")
        except Conflict as conflict:
            messages.warning(request, conflict.detail)
        return redirect(request.get_full_path())
    found = actions.deliveries_of(webhook)
    if (status := request.GET.get("status", "")) in DeliveryStatus.values:
        found = found.filter(status=status)
    page, cursor = page_of(found, request.GET.get("cursor"), PAGE_SIZE)
    context = {
        "title": "Webhook",
        "webhook": webhook,
        "hint": secret_hint(webhook.secret),
        "deliveries": [
            (delivery, json.dumps(delivery.payload, indent=2, ensure_ascii=False))
            for delivery in page
        ],
        "cursor": cursor,
        "filters": _FILTERS,
        "status": status,
        "kept_days": KEPT_FOR.days,
    }
    return render_page(request, "webhooks/log.html", context)


@admin_page("webhooks/<id>/change/", name="change_webhook", scope=Scope.CONFIGURE)
def change(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    webhook = fetch(actor, Webhook, id)
    form = WebhookForm(request.POST or None, initial={"url": webhook.url, "events": webhook.events})
    if changed := submit(form, lambda data: actions.change_webhook(actor, id, data)):
        webhook, secret = changed
        if secret:
            return _show_secret(request, webhook, secret)
        messages.success(request, "The webhook was saved.")
        return redirect("admin:webhook", id)
    context = {"title": "Change webhook", "form": form, "webhook": webhook}
    return render_page(request, "webhooks/form.html", context)


@admin_page("webhooks/<id>/secret/", name="renew_webhook_secret", scope=Scope.CONFIGURE)
def renew(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    if request.method == "POST":
        return _show_secret(request, *actions.renew_secret(actor, id))
    effect = (
        f"{_program(actor, id)} will refuse events until it has the new secret. "
        "Konektor tries them again for a day."
    )
    return ask_to_confirm(
        request, "Make a new secret?", effect, verb="Make a new secret", back=LIST
    )


@admin_page("webhooks/<id>/delete/", name="delete_webhook", scope=Scope.CONFIGURE)
def delete(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    if request.method == "POST":
        actions.delete_webhook(actor, id)
        messages.success(request, "The webhook was deleted.")
        return redirect(LIST)
    effect = (
        f"{_program(actor, id)} gets nothing more from it, not even what is still waiting, and "
        "its deliveries are deleted. This cannot be undone."
    )
    return ask_to_confirm(request, "Delete this webhook?", effect, verb="Delete", back=LIST)


def _program(actor: Actor, webhook_id: str) -> str:
    return f"The program at {parse_url(fetch(actor, Webhook, webhook_id).url).host}"


def _show_secret(request: HttpRequest, webhook: Webhook, secret: str) -> HttpResponse:
    context = {"title": "Signing secret", "webhook": webhook, "secret": secret}
    return render_page(request, "webhooks/secret.html", context)
