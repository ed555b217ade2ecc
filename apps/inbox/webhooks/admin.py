"""The Webhooks pages."""

import json

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.inbox.webhooks import actions
from apps.inbox.webhooks.deliveries import KEPT_FOR
from apps.inbox.webhooks.models import Delivery, DeliveryStatus, EventType, Webhook
from apps.workspaces.access import Actor, fetch, parse_id
from apps.workspaces.admin.forms import submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.fields import secret_hint
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page
from konektor.services.errors import Conflict
from konektor.services.net.egress import parse_url

PAGE_SIZE = 25
_FILTERS = {
    "": "All",
    DeliveryStatus.PENDING: "Waiting",
    DeliveryStatus.FAILED: "Failed",
    DeliveryStatus.DELIVERED: "Delivered",
}

links.append(Link("Workspace", 25, "Webhooks", "webhook", "admin:webhooks", Scope.CONFIGURE))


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
    listed = [(each, _most_telling(each)) for each in actions.webhooks_of(actor).order_by("-pk")]
    return render_page(request, "webhooks/list.html", {"title": "Webhooks", "webhooks": listed})


def _most_telling(webhook: Webhook) -> Delivery | None:
    """One that waits for another attempt, or else the newest that was tried."""
    tried = actions.deliveries_of(webhook).filter(attempts__gt=0)
    retrying = tried.filter(due_at__isnull=False).order_by("due_at").first()
    return retrying or tried.order_by("-pk").first()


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
    found = actions.deliveries_of(webhook).order_by("-pk")
    if (status := request.GET.get("status", "")) in DeliveryStatus.values:
        found = found.filter(status=status)
    if cursor := request.GET.get("cursor"):
        found = found.filter(pk__lt=parse_id(cursor, "page"))
    page = list(found[: PAGE_SIZE + 1])
    context = {
        "title": "Webhook",
        "webhook": webhook,
        "hint": secret_hint(webhook.secret),
        "deliveries": [
            (delivery, json.dumps(delivery.payload, indent=2, ensure_ascii=False))
            for delivery in page[:PAGE_SIZE]
        ],
        "cursor": page[PAGE_SIZE - 1].pk if len(page) > PAGE_SIZE else None,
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
    return _confirm(request, "Make a new secret?", effect, "Make a new secret")


@admin_page("webhooks/<id>/delete/", name="delete_webhook", scope=Scope.CONFIGURE)
def delete(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    if request.method == "POST":
        actions.delete_webhook(actor, id)
        messages.success(request, "The webhook was deleted.")
        return redirect("admin:webhooks")
    effect = (
        f"{_program(actor, id)} gets nothing more from it, not even what is still waiting, and "
        "its deliveries are deleted. This cannot be undone."
    )
    return _confirm(request, "Delete this webhook?", effect, "Delete")


def _program(actor: Actor, webhook_id: str) -> str:
    return f"The program at {parse_url(fetch(actor, Webhook, webhook_id).url).host}"


def _confirm(request: HttpRequest, title: str, effect: str, verb: str) -> HttpResponse:
    context = {"title": title, "effect": effect, "verb": verb, "back": "admin:webhooks"}
    return render_page(request, "workspaces/confirm.html", context)


def _show_secret(request: HttpRequest, webhook: Webhook, secret: str) -> HttpResponse:
    context = {"title": "Signing secret", "webhook": webhook, "secret": secret}
    return render_page(request, "webhooks/secret.html", context)
