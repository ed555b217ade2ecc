"""The Chat widget page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.agents.roster import roster_of
from apps.inbox.widget import actions
from apps.inbox.widget.shapes import snippet, widget_json
from apps.inbox.widget.texts import GROUPS, LONGEST_TEXT, TEXTS
from apps.workspaces.access import Actor
from apps.workspaces.admin.forms import submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page

PAGE = "admin:widget"

links.append(Link("Agent", 60, "Chat widget", "chat_bubble", PAGE, Scope.CONFIGURE))


class WidgetForm(forms.Form):
    enabled = forms.BooleanField(label="Show the chat on these sites", required=False)
    origins = forms.CharField(
        label="Sites",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false", "autocapitalize": "off"}),
        help_text="One on each line. shop.example and www.shop.example are two sites.",
    )
    agent = forms.CharField(
        required=False, widget=forms.Select, help_text="Any visitor can ask it to use its tools."
    )
    colour = forms.CharField(widget=forms.ColorInput, help_text="Text on it turns black or white.")

    def __init__(self, actor: Actor, typed: Any, shown: dict[str, Any]) -> None:
        initial = shown | shown["texts"] | {"origins": "\n".join(shown["origins"])}
        super().__init__(typed, initial=initial)
        agents = [(slug, a.row.name) for slug, a in roster_of(actor.workspace).by_slug.items()]
        self.fields["agent"].widget.choices = ([] if shown["agent"] else [("", "Choose")]) + agents
        for name, text in TEXTS.items():
            self.fields[name] = forms.CharField(
                label=text.label,
                required=False,
                max_length=LONGEST_TEXT,
                widget=forms.TextInput({"placeholder": text.default, "dir": "auto"}),
            )

    def clean_origins(self) -> list[str]:
        typed: str = self.cleaned_data["origins"]
        return typed.replace(",", " ").replace(";", " ").split()

    def groups(self) -> dict[str, list[forms.BoundField]]:
        return {title: [self[name] for name in texts] for title, texts in GROUPS.items()}


@admin_page("widget/", name="widget", scope=Scope.CONFIGURE)
def widget_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {"title": "Chat widget", "signed_snippet": snippet(actor.workspace.slug, "TOKEN")}
    if request.POST.get("do") == "secret":
        secret = actions.renew_secret(actor).secret
        return render_page(request, "widget/secret.html", context | {"secret": secret})

    def save(data: dict[str, Any]) -> object:
        return actions.change_widget(actor, data | {"texts": {name: data[name] for name in TEXTS}})

    shown = widget_json(actions.access_widget(actor))
    form = WidgetForm(actor, request.POST or None, shown)
    if submit(form, save):
        messages.success(request, "The chat widget was saved.")
        return redirect(PAGE)
    return render_page(request, "widget/page.html", context | {"form": form, "widget": shown})
