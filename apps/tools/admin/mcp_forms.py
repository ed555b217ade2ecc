"""The first step of adding MCP tools: where the server is, and how to sign in to it."""

from typing import Any

from django import forms
from django.http import QueryDict

from apps.tools.admin.profile_forms import KINDS, AuthProfileForm, SignInFields, auth_of
from apps.tools.admin.profile_seals import seal, unseal
from apps.tools.mcp_servers import server_from
from apps.tools.models import AuthProfile
from apps.workspaces.access import Actor
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.urls import split_url

_KINDS = {
    "none": "No sign-in",
    "profile": "An auth profile",
    **{kind: words for kind, words in KINDS.items() if kind not in ("oauth2_code", "wsse")},
}


class ServerForm(SignInFields):
    """A secret typed into a refused form is kept, sealed, while the sites stay the same."""

    url = forms.CharField(
        label="Address of the MCP server",
        widget=forms.TextInput({"inputmode": "url", "placeholder": "https://mcp.shop.example/mcp"}),
    )
    transport = forms.ChoiceField(
        choices={"streamable-http": "Streamable HTTP (usual)", "sse": "SSE (older servers)"},
        help_text="An address that ends in /sse usually needs SSE.",
    )
    auth_kind = forms.ChoiceField(label="How to sign in", choices=_KINDS)
    auth_profile = forms.ChoiceField(label="Auth profile", required=False)

    def __init__(self, actor: Actor, data: QueryDict | None) -> None:
        super().__init__(data)
        profiles = AuthProfile.objects.filter(workspace=actor.workspace).order_by("name")
        chooser = self.fields["auth_profile"]
        assert isinstance(chooser, forms.ChoiceField)
        names = profiles.values_list("name", flat=True)
        chooser.choices = [("", "Choose one"), *((name, name) for name in names)]
        self.typed, self.sealed = self._keep_secrets(actor, data) if data else ({}, "")
        for name in self.typed:
            self.fields[name].widget.attrs["placeholder"] = "Kept as you entered it"

    def server(self) -> ToolDefinition:
        values = self.cleaned_data | self.typed
        return server_from(
            {
                "mcp": {"url": values["url"], "transport": values["transport"]},
                "auth": auth_of(values) | {"profile": values["auth_profile"]},
            }
        )

    def refuse(self, refusal: Refusal) -> None:
        for path, problems in (refusal.fields or {"": [refusal.detail]}).items():
            name = path.removeprefix("mcp.").replace(".", "_")
            self.add_error(name if name in self.fields else None, " ".join(problems))

    def _keep_secrets(self, actor: Actor, data: QueryDict) -> tuple[dict[str, Any], str]:
        sites = [split_url(data.get(name, "").strip())[0] for name in ("url", "auth_token_url")]
        purpose = f"MCP sign-in {sites!a}"
        typed = unseal(actor, purpose, data.get("sealed", "")) or {}
        typed |= {name: data[name] for name in AuthProfileForm.secret_names if data.get(name)}
        return typed, seal(actor, purpose, typed) if typed else ""
