"""The page that adds an agent, and changes its settings."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.text import slugify

from apps.agents.admin.agent_page import render_tab, revision_seen
from apps.agents.models import DEFAULT_AGENT, SETTINGS, Agent
from apps.agents.saving import save_agent
from apps.workspaces.access import Actor, fetch
from apps.workspaces.pages import show_refusal
from konektor.services.errors import Refusal


class AgentForm(forms.Form):
    """save_agent does the checking. A `maxlength` would cut pasted text without a word."""

    slug = forms.CharField(
        label="Short name",
        required=False,
        help_text="Programs choose the agent by it. A new agent gets one made from its name.",
    )

    def __init__(self, data: QueryDict | None, agent: Agent | None) -> None:
        super().__init__(data, initial=vars(agent) if agent else {})
        for name, setting in SETTINGS.items():
            field = setting.formfield(**({} if setting.choices else _no_limit(setting)))
            assert field
            if isinstance(field.widget, forms.Textarea):
                field.widget.attrs |= {"rows": 10 if name == "instructions" else 2, "dir": "auto"}
            self.fields[name] = field
        self.order_fields(["name", "slug"])
        if agent and agent.slug == DEFAULT_AGENT:
            del self.fields["slug"]

    def sections(self) -> dict[str, list[forms.BoundField]]:
        sections: dict[str, list[forms.BoundField]] = {}
        for field in self:
            sections.setdefault(_section_of(field), []).append(field)
        return sections


def _no_limit(setting: Any) -> dict[str, Any]:
    return {"max_length": None} if setting.max_length else {}


def _section_of(field: forms.BoundField) -> str:
    if field.name in ("environment", "sector"):
        return "Where it works"
    is_sentence = field.widget_type == "textarea" and field.name != "instructions"
    return "Fixed sentences that customers see" if is_sentence else "How it answers"


def edit(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    agent = fetch(actor, Agent, id) if id else None
    form = AgentForm(request.POST if request.method == "POST" else None, agent=agent)
    if form.is_valid():
        data = dict(form.cleaned_data)
        if not data.get("slug"):
            data["slug"] = agent.slug if agent else _free_slug(actor, data["name"])
        if agent:
            data["revision"] = revision_seen(request, agent)
        try:
            saved = save_agent(actor, data, agent)
        except Refusal as refusal:
            if refusal.code == "stale":
                return render_tab(request, agent, "change", {"form": form, "stale": True}, 409)
            show_refusal(form, refusal)
        else:
            messages.success(request, "Saved." if agent else "Added. Now give it its tools.")
            return redirect(f"admin:agents_agent_{'change' if agent else 'tools'}", saved.pk)
    return render_tab(request, agent, "change", {"form": form}, 400 if form.errors else 200)


def _free_slug(actor: Actor, name: str) -> str:
    taken = set(Agent.objects.filter(workspace=actor.workspace).values_list("slug", flat=True))
    stem = slugify(name)[:40] or "agent"
    choices = [stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2))]
    return next(slug for slug in choices if slug not in taken)
