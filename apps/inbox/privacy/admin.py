"""The Customer data page."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.utils import timezone

from apps.inbox.models import Conversation
from apps.inbox.privacy.erasing import erase
from apps.inbox.privacy.exporting import export
from apps.inbox.privacy.holdings import find_holdings
from apps.inbox.privacy.retention import FEWEST_DAYS, check_retention, retention_days, set_retention
from apps.workspaces.access import Actor
from apps.workspaces.admin.forms import submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page
from konektor.services import jsontext

PAGE = "admin:customer_data"
MOST_SHOWN = 10

links.append(Link("Workspace", 75, "Customer data", "privacy_tip", PAGE, Scope.CONFIGURE))


class WhoseForm(forms.Form):
    by = forms.ChoiceField(
        label="Find by",
        choices=[
            ("email", "E-mail"),
            ("phone", "Phone number"),
            ("id", "Customer id"),
            ("conversation", "Conversation id"),
        ],
    )
    value = forms.CharField(
        label="Address, number or id",
        max_length=255,
        widget=forms.TextInput({"autocomplete": "off"}),
    )


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Delete after this many days",
        required=False,
        help_text=f"At least {FEWEST_DAYS}. Leave it empty to keep everything.",
    )


@admin_page("customer-data/", name="customer_data", scope=Scope.CONFIGURE)
def customer_data(request: HttpRequest, actor: Actor) -> HttpResponse:
    pressed, days = request.POST.get("do"), retention_days(actor.workspace)
    form = WhoseForm(request.POST if pressed in ("find", "export", "erase") else None)
    keeping = RetentionForm(request.POST if pressed == "keep" else None, initial={"days": days})
    keeping.fields["days"].disabled = not actor.is_owner

    if submit(keeping, lambda data: _keep(request, actor, data["days"])):
        return redirect(PAGE)
    if pressed == "export" and (copy := submit(form, lambda data: export(actor, _whose(data)))):
        return _download(copy)
    confirmed = pressed == "erase" and "confirm" in request.POST
    if confirmed and (erased := submit(form, lambda data: erase(actor, _whose(data)))):
        messages.success(request, f"Erased {_in_words(erased)}.")
        return redirect(PAGE)
    context = {
        "title": "Customer data",
        "form": form,
        "found": submit(form, lambda data: _found(actor, data)),
        "unconfirmed": pressed == "erase" and not confirmed,
        "keeping": keeping,
        "days": days,
        "cutoff": keeping.is_valid() and timezone.now() - timedelta(keeping.cleaned_data["days"]),
    }
    return render_page(request, "privacy/customer_data.html", context)


def _whose(data: dict[str, str]) -> dict[str, str]:
    return {data["by"]: data["value"]}


def _keep(request: HttpRequest, actor: Actor, days: int | None) -> bool:
    """False until a number that deletes more than before has been confirmed."""
    check_retention(actor, days)
    before = retention_days(actor.workspace)
    if days and (before is None or days < before) and request.POST.get("confirm") != str(days):
        return False
    set_retention(actor, days)
    kept = f"What is finished is now kept for {days:,} days." if days else "Everything is kept."
    messages.success(request, kept)
    return True


def _found(actor: Actor, data: dict[str, str]) -> dict[str, Any]:
    holdings = find_holdings(actor, _whose(data))
    counts, newest = holdings.counts(), holdings.conversation_ids[-MOST_SHOWN:]
    return {
        "summary": _in_words(counts) if any(counts.values()) else "",
        "conversations": Conversation.objects.filter(pk__in=newest).order_by("-pk"),
        "more": counts["conversations"] - len(newest),
    }


def _in_words(counts: dict[str, int]) -> str:
    conversations, calls = counts["conversations"], counts["calls"]
    return (
        f"{conversations:,} conversation{pluralize(conversations)} "
        f"and {calls:,} call{pluralize(calls)}"
    )


def _download(copy: dict[str, Any]) -> HttpResponse:
    disposition = f'attachment; filename="customer-data-{timezone.localdate()}.json"'
    return HttpResponse(
        jsontext.dump_bytes(copy),
        content_type="application/json",
        headers={"Content-Disposition": disposition},
    )
