"""The sample shop's API: what a company already has before it meets Konektor."""

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from konektor.demo.shop.samples import shipping_to
from konektor.demo.shop.store import NewOrder, NewRefund, Store
from konektor.services.errors import Refusal

IDEMPOTENCY_HEADER = "X-Idempotency-Key"

_STORE = web.AppKey("store", Store)
_TOKEN = web.AppKey("token", str)
_routes = web.RouteTableDef()


def shop_app(store: Store, token: str) -> web.Application:
    app = web.Application(middlewares=[_guard])
    app[_STORE], app[_TOKEN] = store, token
    app.add_routes(_routes)
    return app


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    given = request.headers.get("Authorization", "").encode(errors="replace")
    if not hmac.compare_digest(given, f"Bearer {request.app[_TOKEN]}".encode()):
        return web.json_response({"error": "Send the shop's token as a bearer token."}, status=401)
    try:
        return await handler(request)
    except Refusal as refusal:
        return web.json_response({"error": refusal.detail}, status=refusal.status)
    except ValidationError as error:
        problems = [": ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors()]
        return web.json_response({"error": "; ".join(problems)}, status=400)


@_routes.get("/stock/{product}")
async def stock(request: web.Request) -> web.Response:
    return web.json_response(
        {"products": request.app[_STORE].search(request.match_info["product"])}
    )


@_routes.get("/shipping")
async def shipping(request: web.Request) -> web.Response:
    if not (city := request.query.get("city", "").strip()):
        raise Refusal("no_city", "Name the city.")
    return web.json_response(shipping_to(city))


@_routes.get("/orders/{id}")
async def order(request: web.Request) -> web.Response:
    return web.json_response(request.app[_STORE].order(request.match_info["id"]))


@_routes.get("/customers/{id}/orders")
async def orders_of_customer(request: web.Request) -> web.Response:
    return web.json_response({"orders": request.app[_STORE].orders_of(request.match_info["id"])})


@_routes.post("/orders")
async def create_order(request: web.Request) -> web.Response:
    new = NewOrder.model_validate_json(await request.read())
    key = request.headers.get(IDEMPOTENCY_HEADER, "")
    return web.json_response(request.app[_STORE].place_order(new, key), status=201)


@_routes.post("/refunds")
async def refund(request: web.Request) -> web.Response:
    new = NewRefund.model_validate_json(await request.read())
    key = request.headers.get(IDEMPOTENCY_HEADER, "")
    return web.json_response(request.app[_STORE].refund(new, key), status=201)


@_routes.get("/ledger")
async def ledger(request: web.Request) -> web.Response:
    return web.json_response({"entries": request.app[_STORE].ledger})
