"""Amounts. The model, cards and rules use major units; only the request uses the API's own."""

from decimal import Decimal

from konektor.services.errors import Refusal
from konektor.services.executor.definition import Parameter

LARGEST = 10**13  # Below this, a float holds an amount with two decimals exactly.

# ISO 4217: every other currency has two decimals.
_DECIMALS = {
    **dict.fromkeys(["BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW"], 0),
    **dict.fromkeys(["PYG", "RWF", "UGX", "VND", "VUV", "XAF", "XOF", "XPF"], 0),
    **dict.fromkeys(["BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"], 3),
}
_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "IDR": "Rp", "BRL": "R$"}
_DOTS_BETWEEN_THOUSANDS = ("IDR", "BRL")
_SPOKEN_WHOLE = ("IDR",)


def decimals_of(parameter: Parameter) -> int:
    stated = parameter.decimals
    return _DECIMALS.get(parameter.currency, 2) if stated is None else stated


def explanation(parameter: Parameter) -> str:
    """For the model."""
    whole = not decimals_of(parameter) or parameter.currency in _SPOKEN_WHOLE
    unit = parameter.currency or "the currency's main unit"
    return f"An amount in {unit}, like {1500 if whole else 19.99}, never in cents."


def for_request(parameter: Parameter, amount: int | float) -> int | float | str:
    decimals = decimals_of(parameter)
    minor = Decimal(repr(amount)).scaleb(decimals)
    if abs(amount) >= LARGEST:
        detail = f"“{parameter.name}” must be an amount below {LARGEST:,}."
        raise Refusal("wrong_type", detail, field=parameter.name)
    if minor != minor.to_integral_value():
        detail = f"“{parameter.name}” must be an amount with at most {decimals} decimals."
        raise Refusal("wrong_type", detail, field=parameter.name)
    if parameter.unit == "minor":
        return int(minor)
    if parameter.unit == "text":
        return f"{Decimal(repr(amount)):.{decimals}f}"
    return int(amount) if amount == int(amount) else amount


def for_people(parameter: Parameter, amount: int | float) -> str:
    currency = parameter.currency
    decimals = 0 if currency in _SPOKEN_WHOLE and amount == int(amount) else decimals_of(parameter)
    digits = f"{abs(Decimal(repr(amount))):,.{decimals}f}"
    if currency in _DOTS_BETWEEN_THOUSANDS:
        digits = digits.translate(str.maketrans(",.", ".,"))
    return f"{'-' * (amount < 0)}{_SIGNS.get(currency, f'{currency} '.lstrip())}{digits}"
