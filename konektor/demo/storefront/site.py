"""The sample shop's own site: another origin, with a strict CSP, that carries the widget."""

import time
from pathlib import Path

import jwt
from aiohttp import web
from django.conf import settings
from django.template import Context, Engine

from apps.agents.connection import connection_of
from apps.inbox.widget.actions import access_widget
from apps.inbox.widget.shapes import snippet
from apps.workspaces.access import Actor
from apps.workspaces.runtime.database import unit
from konektor.demo.shop import samples
from konektor.demo.shop.store import Store, dollars

SIGN_IN_SECONDS = 12 * 3_600

_HERE = Path(__file__).parent


def storefront_app(store: Store, operator: Actor) -> web.Application:
    template = Engine().from_string((_HERE / "page.html").read_text())
    konektor = settings.KONEKTOR_URL
    policy = (
        f"default-src 'none'; style-src 'self'; img-src data:; script-src {konektor}; "
        f"connect-src {konektor} {konektor.replace('http', 'ws', 1)}"
    )

    async def page(request: web.Request) -> web.Response:
        # A real shop would know this from its own sign-in.
        customer = samples.CUSTOMERS.get(request.query.get("as", ""))
        identity = _sign(customer, (await unit(access_widget, operator)).secret) if customer else ""
        products = [store.product(code) for code in samples.PRODUCTS]
        context = {
            "shop": samples.NAME,
            "customer": customer,
            "customers": (samples.ANA, samples.BEN),
            "orders": store.orders_of(customer.id) if customer else [],
            "products": [each | {"price": dollars(each["price_cents"])} for each in products],
            "konektor": konektor,
            "notice": (await unit(connection_of, operator.workspace)).notice,
            "snippet": snippet(operator.workspace.slug, identity),
        }
        headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store"}
        html = template.render(Context(context))
        return web.Response(text=html, content_type="text/html", headers=headers)

    async def styles(request: web.Request) -> web.FileResponse:
        return web.FileResponse(_HERE / "page.css")

    app = web.Application()
    app.add_routes([web.get("/", page), web.get("/page.css", styles)])
    return app


def _sign(customer: samples.Customer, secret: str) -> str:
    claims = {"sub": customer.id, "name": customer.name, "email": customer.email}
    return jwt.encode(claims | {"exp": int(time.time()) + SIGN_IN_SECONDS}, secret, "HS256")
