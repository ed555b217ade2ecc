"""Tool definitions that many tests share."""


def parameter(name, type="string", **more):
    return {"name": name, "type": type, "required": True, "description": name, **more}


def stock_tool(shop, **changes):
    shop.on(
        "GET", "/stock/*", lambda r: {"data": {"code": r.path[7:], "name": "Shirt", "stock": 7}}
    )
    return {
        "name": "Check stock",
        "description": "Check the stock of one product.",
        "enabled": True,
        "method": "GET",
        "url": f"{shop.url}/stock/{{code}}",
        "parameters": [parameter("code")],
    } | changes


def refund_tool(shop, **changes):
    shop.on("POST", "/refunds", {"refund_id": "R-7"})
    return {
        "name": "Refund",
        "description": "Refund an order.",
        "enabled": True,
        "method": "POST",
        "url": f"{shop.url}/refunds",
        "parameters": [parameter("order"), parameter("amount", "number")],
    } | changes
