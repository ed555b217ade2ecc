"""The demo's tools, in the format that `POST /api/v1/tools` takes."""

from typing import Any

from konektor.demo.shop.api import IDEMPOTENCY_HEADER

# The agent has no use for whose order it is, or for their e-mail address.
_ORDER_PARTS = ["order_id", "status", "product", "quantity", "city", "total_cents"]


def definitions(shop_url: str, token: str) -> list[dict[str, Any]]:
    read = {"enabled": True, "auth": {"kind": "bearer", "token": token}}
    write = read | {"method": "POST", "idempotency_header": IDEMPOTENCY_HEADER}
    order_id = _parameter("order_id", "The order's number", "1001")
    city = _parameter("city", "The city to deliver to", "Lisbon")
    customer = _parameter("customer", "The customer's e-mail address", "ana@example.com")
    return [
        {
            "name": "Check stock",
            "description": "Find a product by its name or code, with its price and stock.",
            "url": f"{shop_url}/stock/{{product}}",
            "parameters": [_parameter("product", "A product's name or code", "black T-shirt")],
            **read,
        },
        {
            "name": "Shipping cost",
            "description": "Get the cost and the time of delivery to a city.",
            "url": f"{shop_url}/shipping",
            "parameters": [city],
            **read,
        },
        {
            "name": "Order status",
            "description": "Look up one order by its number: its status, contents and total.",
            "url": f"{shop_url}/orders/{{order_id}}",
            "parameters": [order_id],
            "response_parts": [*_ORDER_PARTS, "refunded_cents"],
            **read,
        },
        {
            "name": "List orders",
            "description": "List the orders of the customer who is writing.",
            "url": f"{shop_url}/customers/{{customer}}/orders",
            "parameters": [customer],
            **read,
        },
        {
            "name": "Create order",
            "description": "Place an order for one product. Get its code from Check stock first.",
            "url": f"{shop_url}/orders",
            "parameters": [
                _parameter("product_code", "The product's code", "KS-BLK-M"),
                _parameter("quantity", "How many", 1, type="integer"),
                city,
                customer | {"required": False},
            ],
            "response_parts": _ORDER_PARTS,
            **write,
        },
        {
            "name": "Refund",
            "description": "Refund all or part of an order. Look the order up first.",
            "url": f"{shop_url}/refunds",
            "parameters": [
                order_id,
                _parameter("amount_cents", "The amount in US cents", 1250, type="integer"),
                _parameter("reason", "Why, in the customer's words", "It broke", required=False),
            ],
            **write,
        },
    ]


def _parameter(name: str, description: str, example: object, **more: object) -> dict[str, object]:
    return {"name": name, "description": description, "example": example, "required": True, **more}
