"""The Model page: which server answers, with which model, and what that has cost."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.activity.models import ModelUse
from apps.agents.connection import connection_json, connection_of, models_on_offer, save_connection
from apps.agents.models import ModelConnection
from apps.workspaces.access import Actor
from apps.workspaces.admin.forms import submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.runtime.process import run_on_loop
from konektor.services.agent.model import OPENROUTER

USAGE_DAYS = 30
_PLAIN_TEXT = {"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}

links.append(Link("Agent", 90, "Model", "neurology", "admin:model", Scope.CONFIGURE))


class ModelForm(forms.Form):
    server = forms.ChoiceField(
        choices=[("openrouter", "OpenRouter"), ("other", "Another OpenAI-compatible server")],
        widget=forms.RadioSelect,
    )
    base_url = forms.CharField(
        label="Address",
        max_length=500,
        required=False,
        help_text="It usually ends in /v1, as in https://api.example.com/v1.",
        widget=forms.TextInput(_PLAIN_TEXT | {"inputmode": "url"}),
    )
    api_key = forms.CharField(
        label="Key",
        max_length=4_000,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    name = forms.CharField(
        label="Model name",
        max_length=200,
        required=False,
        help_text="Pick one from the list, or type its name.",
        widget=forms.TextInput(_PLAIN_TEXT),
    )

    def clean_base_url(self) -> str:
        if self.cleaned_data.get("server") != "other":
            return OPENROUTER
        if not self.cleaned_data["base_url"]:
            raise forms.ValidationError("Enter the server's address.")
        return str(self.cleaned_data["base_url"])


@admin_page("model/", name="model", scope=Scope.CONFIGURE)
@sensitive_post_parameters("api_key")
def model_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    stored = connection_of(actor.workspace)
    form = ModelForm(request.POST if request.method == "POST" else None, initial=_initial(stored))
    if submit(
        form, lambda data: run_on_loop(save_connection(actor, **_server(data), name=data["name"]))
    ):
        messages.success(request, "Saved.")
        return redirect("admin:model")
    if hint := connection_json(stored)["api_key"]:
        form.fields["api_key"].help_text = f"The saved key is {hint}. Leave this blank to keep it."
    context = {
        "title": "Model",
        "form": form,
        "connection": stored,
        "is_set_up": bool(stored.api_key or stored.base_url != OPENROUTER),
        "key_was_typed": bool(request.POST.get("api_key")),
        "usage_days": USAGE_DAYS,
        **_usage(actor),
    }
    return render_page(request, "agents/model.html", context, status=400 if form.errors else 200)


@admin_page("model/list/", name="model_list", scope=Scope.CONFIGURE)
@require_POST
@sensitive_post_parameters("api_key")
def model_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Apart from the page, so that a slow server never holds that up."""
    form = ModelForm(request.POST)
    listed = submit(form, lambda data: run_on_loop(models_on_offer(actor, **_server(data)))) or []
    listed.sort(key=lambda model: (not model.supports_tools, model.name.casefold()))
    return render(request, "agents/model_list.html", {"form": form, "listed": listed})


def _server(data: dict[str, str]) -> dict[str, str]:
    return {"base_url": data["base_url"], "api_key": data["api_key"]}


def _initial(stored: ModelConnection) -> dict[str, str]:
    if stored.base_url == OPENROUTER:
        return {"server": "openrouter", "name": stored.name}
    return {"server": "other", "base_url": stored.base_url, "name": stored.name}


def _usage(actor: Actor) -> dict[str, Any]:
    since = timezone.now() - timedelta(days=USAGE_DAYS)
    uses = ModelUse.objects.filter(workspace=actor.workspace, created_at__gte=since)
    sums = {
        "answers": Count("pk"),
        "tokens_in": Sum("prompt_tokens"),
        "tokens_out": Sum("completion_tokens"),
        "dollars": Sum("cost"),
    }
    by_model = list(uses.values("model").annotate(**sums).order_by("model"))
    total = [{"model": "All models", **uses.aggregate(**sums)}] if len(by_model) > 1 else []
    return {"usage": [*by_model, *total]}
