"""Runs Konektor, the sample shop, its site and the stand-in on one event loop."""

import asyncio
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from aiohttp import web
from django.conf import settings

from apps.agents.models import ModelConnection
from apps.workspaces.runtime.process import network
from apps.workspaces.runtime.server import make_server, migrate
from konektor.demo.model import connect_model
from konektor.demo.shop.api import shop_app
from konektor.demo.shop.store import Store
from konektor.demo.stage import LOOPBACK, Stage
from konektor.demo.stand_in.api import stand_in_app
from konektor.demo.storefront.site import storefront_app
from konektor.demo.workspace import OWNER, TEAMMATE, api_key, furnish


def run(stage: Stage) -> None:
    migrate()
    operator = furnish(stage)
    key = api_key(operator, stage)
    store = Store(stage.folder / "ledger.jsonl")
    shop = shop_app(store, stage.shop_token)
    server = make_server(LOOPBACK, 0)
    # Each step is run by itself, since Ctrl-C cancels the one that is running.
    with (
        asyncio.Runner(loop_factory=server.config.get_loop_factory()) as loop,
        ExitStack() as stack,
    ):
        stack.callback(lambda: loop.run(network.close()))
        stack.enter_context(_serving(loop, shop, stage.shop, stage.shop_tls))
        stack.enter_context(_serving(loop, stand_in_app(), stage.stand_in))
        stack.enter_context(_serving(loop, storefront_app(store, operator), stage.storefront))
        connection = loop.run(connect_model(operator, stage))
        # The port is open already, so a browser that comes early only waits a moment.
        print(_welcome(stage, connection, key), flush=True)
        loop.run(server.serve([stage.konektor]))


@contextmanager
def _serving(
    loop: asyncio.Runner,
    app: web.Application,
    listener: socket.socket,
    tls: ssl.SSLContext | None = None,
) -> Iterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    loop.run(runner.setup())
    try:
        loop.run(web.SockSite(runner, listener, ssl_context=tls).start())
        yield
    finally:
        loop.run(runner.cleanup())


def _welcome(stage: Stage, connection: ModelConnection, key: str) -> str:
    model = f"{connection.name} at {connection.base_url}"
    if connection.notice:
        model = f"{connection.notice}. For one, set OPENROUTER_API_KEY or OPENAI_BASE_URL."
    return f"""
Konektor demo

  Open      {settings.KONEKTOR_URL}
  Sign in   {OWNER}
  Password  {stage.password}

Play the customer on the page that opens:

  "Is the black T-shirt in stock?"            The agent checks the shop by itself.
  "I'd like to order 2 blue mugs to Lisbon"   A card waits until you approve it.

Then do the same as a visitor, in the chat on the shop's own site:

  Site      {stage.storefront_url}

  Teammate  {TEAMMATE} (same password, for cards that need two people)
  Model     {model}
  Shop API  {stage.shop_url}
  API key   {key}
  Data      {stage.folder} (delete it to start over)

Ctrl-C stops it.
"""
