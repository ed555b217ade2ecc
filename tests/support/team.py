"""A workspace with its owner, for one test."""

import secrets
from contextlib import ExitStack, closing

from apps.workspaces.access import Actor
from apps.workspaces.creation import create_user, create_workspace
from apps.workspaces.keys import issue_key
from apps.workspaces.models import Membership, Scope
from tests.support.api import PASSWORD, Api, http_client, ok, sign_in
from tests.support.fake_model import use
from tests.support.tools import refund_tool, stock_tool

MODEL_KEY = "model-key-0123456789abcdef"


class Team(Api):
    """As an Api, it holds a key with every scope."""

    def __init__(self, url, model, shop):
        self.url, self.model, self.shop = url, model, shop
        self.slug = f"shop-{secrets.token_hex(4)}"
        self.owner = create_user(f"owner@{self.slug}.example", PASSWORD)
        self.workspace = create_workspace(self.slug, self.owner, "Test shop").workspace
        super().__init__(
            url, issue_key(Actor.operator(self.workspace), name="All", scopes=Scope.values)[1]
        )
        self._clients = ExitStack()
        self._clients.callback(self.http.close)
        ok(self.put("/model", {"base_url": f"{model.url}/v1", "api_key": MODEL_KEY, "name": "m"}))

    def close(self):
        self._clients.close()
        assert self.model.problems == []

    def new_key(self, *scopes, name="Other", **more):
        issued = ok(self.post("/keys", {"name": name, "scopes": scopes, **more}), 201)
        api = Api(self.url, issued["key"])
        api.id = issued["id"]
        self._clients.callback(api.http.close)
        return api

    def new_member(self, role="member", **more):
        user = create_user(f"{role}-{secrets.token_hex(3)}@{self.slug}.example", PASSWORD)
        Membership.objects.create(workspace=self.workspace, user=user, role=role, **more)
        return user

    def signed_in(self, user=None):
        """An HTTP client with that user's session."""
        client = self._clients.enter_context(closing(http_client(self.url)))
        sign_in(client, (user or self.owner).email)
        return client

    def set_limits(self, **limits):
        self.workspace.chosen_limits = limits
        self.workspace.save()

    def add_tool(self, definition):
        return ok(self.post("/tools", definition), 201)

    def add_stock(self, **changes):
        return self.add_tool(stock_tool(self.shop, **changes))

    def add_refund(self, **changes):
        return self.add_tool(refund_tool(self.shop, **changes))

    def ask_refund(self, amount=80, conversation="c1", **more):
        """The id of the card that a customer's request for a refund makes."""
        self.model.will(use("refund", {"order": "1002", "amount": amount}))
        return self.say("A refund, please", conversation, **more)["approvals"][-1]
