"""The demo's tools, in the format that `POST /api/v1/tools` takes."""

from typing import Any

from konektor.demo.shop.api import IDEMPOTENCY_HEADER

Definition = dict[str, Any]


def _parameter(name: str, description: str, example: object, **more: object) -> Definition:
    return {"name": name, "description": description, "example": example, "required": True, **more}


_ORDER_ID = _parameter("order_id", "The order's number", "1001")
_CITY = _parameter("city", "The city to deliver to", "Lisbon")
_EMAIL = _parameter("email", "The customer's e-mail address", "ana@example.com", sensitive=True)
_CUSTOMER = _parameter("customer_id", "Whose it is", "c-101", source="customer.id")
_GOODS = [
    _parameter("product_code", "The product's code", "KS-BLK-M"),
    _parameter("quantity", "How many", 1, type="integer"),
    _CITY,
]

_THEIR_OWN = "answer.customer_id == customer.id"
_SUMMARY = ["order_id", "status", "product", "quantity", "city", "total_cents"]
_WRITE = {"method": "POST", "idempotency_header": IDEMPOTENCY_HEADER}

# The first that holds wins. Where none does, one teammate approves.
_REFUND_RULES = {
    "args.amount > double(record.total_cents - record.refunded_cents) / 100.0": "deny",
    "args.amount > 50": "two_people",
    'customer.verified_by == "lookup"': "approve",
    "args.amount <= 15 && today.total.amount <= 20": "allow",
}

_TOOLS: list[Definition] = [
    {
        "name": "Check stock",
        "description": "Find a product by its name or code, with its price and stock.",
        "url": "/stock/{product}",
        "parameters": [_parameter("product", "A product's name or code", "black T-shirt")],
    },
    {
        "name": "Shipping cost",
        "description": "Get the cost and the time of delivery to a city.",
        "url": "/shipping",
        "parameters": [_CITY],
    },
    {
        "name": "Identify guest",
        "description": "Find out who a guest is, from one of their order numbers and their e-mail "
        "address. Do this before you look up or refund their orders.",
        "url": "/orders/{order_id}",
        "parameters": [_ORDER_ID, _EMAIL],
        "response_parts": ["order_id"],
        "identifies": {
            "match": "answer.email == args.email",
            "values": {"id": "customer_id", "email": "email"},
        },
    },
    {
        "name": "Order status",
        "description": "Look up one of this customer's orders: its status, contents and total.",
        "url": "/orders/{order_id}",
        "parameters": [_ORDER_ID],
        "owner_rule": _THEIR_OWN,
        "hidden_parts": ["staff_note"],
        "sensitive_parts": ["email"],
    },
    {
        "name": "List orders",
        "description": "List the orders of the customer who is writing.",
        "url": "/customers/{customer_id}/orders",
        "parameters": [_CUSTOMER],
        "owner_rule": _THEIR_OWN,
        "hidden_parts": ["orders.staff_note", "orders.email"],
    },
    {
        "name": "Create order",
        "description": "Place an order for one product. Get its code from Check stock first.",
        "url": "/orders",
        "parameters": [*_GOODS, _CUSTOMER],
        "response_parts": _SUMMARY,
        **_WRITE,
    },
    {
        "name": "Create guest order",
        "description": "Place an order for a guest, only when Create order is not on offer. Get "
        "the product's code from Check stock first.",
        "url": "/orders",
        "parameters": [*_GOODS, _EMAIL | {"required": False}],
        "response_parts": _SUMMARY,
        **_WRITE,
    },
    {
        "name": "Refund",
        "description": "Refund all or part of one of this customer's orders.",
        "url": "/refunds",
        "parameters": [
            _ORDER_ID,
            _parameter("amount", "How much", 12.5, type="money", currency="USD", unit="minor"),
            _parameter("reason", "Why, in the customer's words", "It broke", required=False),
            _CUSTOMER,
        ],
        "lookup": {"tool": "Order status"},
        "owner_rule": _THEIR_OWN,
        "rules": [{"when": when, "then": then} for when, then in _REFUND_RULES.items()],
        **_WRITE,
    },
]


def definitions(shop_url: str, token: str) -> list[Definition]:
    shared = {"enabled": True, "auth": {"kind": "bearer", "token": token}}
    return [tool | shared | {"url": shop_url + tool["url"]} for tool in _TOOLS]
