"""What the name of a header or a value gives away."""

import re

_AMOUNT = re.compile(r"amount|(?<![a-z])(total|price|money)")


def is_idempotency_header(name: str) -> bool:
    return "idempoten" in name.lower() or re.sub(r"[^a-z]", "", name.lower()) == "paypalrequestid"


def is_amount(name: str) -> bool:
    return bool(_AMOUNT.search(name.lower()))


def as_title(identifier: str) -> str:
    """`getOrderItems` and `get-order-items` become “Get order items”."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+", " ", identifier)
    return " ".join(spaced.split()).capitalize()
