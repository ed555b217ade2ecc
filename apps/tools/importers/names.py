"""What the name of a header or a value gives away."""

import re

_CREDENTIAL = re.compile(
    r"(authorization|(api|access|auth|app|application|client|consumer|secret|private|license"
    r"|subscription|master|functions)key|secret(id)?|passw(or)?d|pwd|passphrase|credentials?"
    r"|(api|access|auth|bearer|private|refresh|session|security|csrf|xsrf)token)$"
)
_AMOUNT = re.compile(r"amount|(?<![a-z])(total|price|money)")


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def is_surely_credential(name: str) -> bool:
    """Stricter than the rule for headers: in a query or a body, `externalKey` is a plain value."""
    return bool(_CREDENTIAL.search(_letters(name)))


def is_idempotency_header(name: str) -> bool:
    return "idempoten" in name.lower() or _letters(name) == "paypalrequestid"


def is_amount(name: str) -> bool:
    return bool(_AMOUNT.search(name.lower()))


def as_title(identifier: str) -> str:
    """`getOrderItems` and `get-order-items` become “Get order items”."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+", " ", identifier)
    return " ".join(spaced.split()).capitalize()
