"""The demo's workspace. A later start keeps what staff have changed, and mends what has moved."""

from django.db import transaction

from apps.agents.models import DEFAULT_AGENT
from apps.agents.saving import access_agent, save_agent
from apps.inbox.widget.actions import access_widget, change_widget, renew_secret
from apps.tools.models import Tool
from apps.tools.saving import change_tool, save_tool
from apps.workspaces.access import Actor
from apps.workspaces.creation import create_user, create_workspace
from apps.workspaces.keys import issue_key
from apps.workspaces.models import Membership, Role, Scope, Workspace
from konektor import environment
from konektor.demo.shop import samples
from konektor.demo.stage import Stage
from konektor.demo.tools import definitions
from konektor.services.net.egress import origin_of

SLUG = "demo"
OWNER = "owner@example.com"
TEAMMATE = "teammate@example.com"
INSTRUCTIONS = f"{samples.RANGE} Tools answer in US cents; write money to customers in dollars."
WIDGET = {
    "enabled": True,
    "colour": "#9a3412",
    "texts": {"title": samples.NAME, "greeting": "Hello! Ask about stock, an order or a refund."},
}


@transaction.atomic
def furnish(stage: Stage) -> Actor:
    workspace = Workspace.objects.filter(slug=SLUG).first()
    if workspace is None:
        return _create(stage)
    operator = Actor.operator(workspace)
    for tool in Tool.objects.filter(workspace=workspace):
        _follow_shop(operator, tool, stage)
    _follow_storefront(operator, stage)
    return operator


def api_key(operator: Actor, stage: Stage) -> str:
    return environment.kept(
        stage.folder / "api-key", lambda: issue_key(operator, name="Demo", scopes=Scope.values)[1]
    )


def _create(stage: Stage) -> Actor:
    owner = create_user(OWNER, stage.password, "Demo owner")
    operator = Actor.operator(create_workspace(SLUG, owner, samples.NAME).workspace)
    teammate = create_user(TEAMMATE, stage.password, "Demo teammate")
    Membership.objects.create(workspace=operator.workspace, user=teammate, role=Role.MEMBER)
    change_widget(operator, WIDGET | {"origins": [stage.storefront_url]})
    renew_secret(operator)
    for definition in definitions(stage.shop_url, stage.shop_token):
        save_tool(operator, definition)
    save_agent(operator, {"instructions": INSTRUCTIONS}, access_agent(operator, DEFAULT_AGENT))
    return operator


def _follow_shop(operator: Actor, tool: Tool, stage: Stage) -> None:
    """A tool that holds the shop's token calls the shop, on whichever port it was then."""
    if stage.shop_token not in tool.secrets.values():
        return
    url = tool.definition.url
    if (origin := origin_of(url)) != stage.shop_url:
        auth = {"kind": "bearer", "token": stage.shop_token}
        change_tool(operator, tool, {"url": url.replace(origin, stage.shop_url), "auth": auth})


def _follow_storefront(operator: Actor, stage: Stage) -> None:
    widget = access_widget(operator)
    if widget.agent and stage.storefront_url not in widget.origins:
        change_widget(operator, {"origins": [*widget.origins, stage.storefront_url]})
