"""The first step of adding MCP tools: where the server is, and how to sign in to it."""

from django import forms
from django.http import QueryDict

from apps.tools.admin.sign_in_fields import ToolSignInFields, auth_of, keep_typed
from apps.tools.mcp_servers import server_from
from apps.workspaces.access import Actor
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.urls import split_url


class ServerForm(ToolSignInFields):
    """A secret typed into a refused form is kept, sealed, while the sites stay the same."""

    url = forms.CharField(
        label="Address of the MCP server",
        widget=forms.TextInput({"inputmode": "url", "placeholder": "https://mcp.shop.example/mcp"}),
    )
    transport = forms.ChoiceField(
        choices={"streamable-http": "Streamable HTTP (usual)", "sse": "SSE (older servers)"},
        help_text="An address that ends in /sse usually needs SSE.",
    )

    def __init__(self, actor: Actor, data: QueryDict | None) -> None:
        super().__init__(data)
        self.offer(actor.workspace, first={}, without="wsse")
        urls = (self.data.get(name, "").strip() for name in ("url", "auth_token_url"))
        purpose = f"MCP sign-in {[split_url(url)[0] for url in urls]!a}"
        secrets = {name: self.data.get(name, "") for name in self.secret_names}
        self.typed, self.sealed = keep_typed(self, actor, purpose, secrets)

    def server(self) -> ToolDefinition:
        values = self.cleaned_data | self.typed
        mcp = {"url": values["url"], "transport": values["transport"]}
        return server_from({"mcp": mcp, "auth": auth_of(values)})

    def refuse(self, refusal: Refusal) -> None:
        for path, problems in (refusal.fields or {"": [refusal.detail]}).items():
            name = path.removeprefix("mcp.").replace(".", "_")
            self.add_error(name if name in self.fields else None, " ".join(problems))
