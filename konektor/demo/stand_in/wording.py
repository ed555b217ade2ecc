"""A tool's result, in the words of a shop."""

import json
import re
from typing import Any

from konektor.demo.shop.samples import RANGE
from konektor.demo.shop.store import dollars
from konektor.services.executor.cutting import shorten

STILL_WAITING = "Your request is with our team, and they can see what you wrote. I will reply here."
_NOT_DONE = {
    "waiting": STILL_WAITING,
    "approved": "Our team has approved it, and it is going through now.",
    "sending": "It is going through now.",
    "draft": "I have left your request for our team to look at.",
    "unknown": "I cannot tell yet whether that went through. Our team is checking.",
    "rejected": "I am sorry, we cannot do that.",
    "expired": "I am sorry, nobody could confirm that in time, so nothing was done.",
    "voided": "That request was withdrawn, so nothing was done.",
}


def read_result(report: str) -> dict[str, Any]:
    """A report is JSON, perhaps with a note after it, or else plain text."""
    try:
        value = json.JSONDecoder().raw_decode(report)[0]
    except ValueError:
        value = report
    return value if isinstance(value, dict) else {"answer": value}


def is_setback(result: dict[str, Any]) -> bool:
    return result.get("status") in (*_NOT_DONE, "failed")


def describe(result: dict[str, Any]) -> str:
    match result:
        case {"status": "failed"}:
            return _failure(result)
        case {"status": str(status)} if status in _NOT_DONE:
            reason = str(result.get("reason", "")).rstrip(".")
            return _NOT_DONE[status] + (f" Our team says: {reason}." if reason else "")
        case {"products": []}:
            return f"I could not find that. {RANGE}"
        case {"orders": []}:
            return "I see no orders for you yet."
        case {"products": list(records)} | {"orders": list(records)} | {"data": list(records)}:
            return "\n".join(describe(each) for each in records if isinstance(each, dict))
        case {"name": name, "code": code, "price_cents": int(price), "stock": stock}:
            supply = f"we have {stock} in stock" if stock else "it is sold out"
            return f"{name} ({code}) costs {dollars(price)}, and {supply}."
        case {"city": city, "shipping_cents": int(cost), "working_days": days}:
            return f"Shipping to {city} costs {dollars(cost)} and takes about {days} working days."
        case {"refund_id": refund, "order_id": order, "amount_cents": int(amount)}:
            return (
                f"We have refunded {dollars(amount)} on order {order}. Your reference is {refund}."
            )
        case {"order_id": _, "status": _, "quantity": _, "product": _, "total_cents": int()}:
            return _order(result)
    return f"Here is what I found: {shorten(json.dumps(result, ensure_ascii=False), 400)}"


def _order(order: dict[str, Any]) -> str:
    status, refunded = order["status"], order.get("refunded_cents")
    verb = "has been" if status in ("shipped", "delivered") else "is"
    return (
        f"Order {order['order_id']} {verb} {status}: {order['quantity']} × {order['product']}, "
        f"{dollars(order['total_cents'])} with shipping."
    ) + (f" We have refunded {dollars(refunded)} of it." if refunded else "")


def _failure(result: dict[str, Any]) -> str:
    if result.get("code") == "too_many_attempts":
        return "That was too many tries. Please sign in, or ask for a person."
    said = re.search(r'"error": ?"([^"]+)"', str(result.get("message")))
    if result.get("code") == "not_found" or (said and "no such order" in said[1]):
        return "I could not find that order. Please check its number."
    if said and re.search(r"status 40[49]", result["message"]):
        return f"I am sorry, that did not work. {said[1]}"
    return "I am sorry, our system could not do that just now. Please try again in a moment."
