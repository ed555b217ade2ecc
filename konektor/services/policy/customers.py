"""A customer's verified values, and when a value in an answer is one of them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition

Customer = Mapping[str, Any]

VERIFIED_BY = "verified_by"
BY_LOOKUP = "lookup"

_NOTHING = re.compile(r"[\s0.+-]*")
_PHONE_LIKE = re.compile(r"\+?[\d\s().-]{7,24}")


def usable(customer: Customer) -> dict[str, Any]:
    """Shops file guests under an empty or zero id, so such a value identifies nobody."""
    return {
        name: value
        for name, value in customer.items()
        if isinstance(value, bool) or not (value is None or _NOTHING.fullmatch(str(value)))
    }


def is_anonymous(customer: Customer) -> bool:
    """Whether a look-up may still say who this is."""
    return "id" not in usable(customer) and customer.get(VERIFIED_BY) != BY_LOOKUP


def key_of(customer: Customer) -> str | None:
    """What this customer's calls are counted under."""
    known = usable(customer)
    if "id" in known:
        return str(known["id"])
    if "email" in known:
        return str(known["email"]).casefold()
    return _e164(str(known["phone"])) or str(known["phone"]) if "phone" in known else None


def verified_by(customer: Customer) -> str:
    """`sender` (the system that sent the message vouches), `lookup`, or `nobody`."""
    return str(customer.get(VERIFIED_BY, "sender")) if key_of(customer) else "nobody"


def for_rules(customer: Customer) -> dict[str, Any]:
    known = usable(customer) | {VERIFIED_BY: verified_by(customer)}
    if "phone" in known:
        known["phone"] = _e164(str(known["phone"])) or known["phone"]
    return known


def bound_values(definition: ToolDefinition, customer: Customer) -> dict[str, Any]:
    """The parameters that come from the customer, by name."""
    sourced = [parameter for parameter in definition.parameters if parameter.source]
    known = usable(customer) if sourced else {}
    for parameter in sourced:
        if parameter.source.removeprefix("customer.") not in known:
            detail = f"This tool needs {parameter.source}, and no verified customer has given it."
            raise Refusal("missing_customer", detail, field="customer")
    return {one.name: known[one.source.removeprefix("customer.")] for one in sourced}


def respelled(answer: Any, known: Customer) -> Any:
    """The answer, with each value that means one of `known` spelled as `known` spells it."""
    if isinstance(answer, dict):
        return {key: respelled(item, known) for key, item in answer.items()}
    if isinstance(answer, list):
        return [respelled(item, known) for item in answer]
    return next((ours for name, ours in known.items() if is_same(name, ours, answer)), answer)


def is_same(name: str, ours: Any, theirs: Any) -> bool:
    if type(theirs) not in (str, int) or type(ours) not in (str, int):
        return False
    ours, theirs = str(ours).strip(), str(theirs).strip()
    if "@" in ours:
        return bool(ours.lower() == theirs.lower())
    if "phone" in name.lower() and _PHONE_LIKE.fullmatch(theirs) and (number := _e164(ours)):
        return number == _e164(theirs, beside=number)
    return bool(ours == theirs)


def _e164(text: str, *, beside: str | None = None) -> str | None:
    """A number with no country code is read in the country of the number `beside` it."""
    import phonenumbers

    with suppress(phonenumbers.NumberParseException):
        region = None
        if beside:
            country = phonenumbers.parse(beside).country_code or 0
            region = phonenumbers.region_code_for_country_code(country)
        elif not text.startswith("+"):  # As WhatsApp writes it, or dialled with 00.
            text = "+" + text.removeprefix("00")
        number = phonenumbers.parse(text, region)
        if phonenumbers.is_possible_number(number):
            return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return None
