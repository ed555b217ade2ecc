import json
from typing import Any

from django import template

register = template.Library()

_UNITS = [("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1_000)]


@register.filter
def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    for unit, size in _UNITS:
        if milliseconds >= size:
            number = milliseconds / size
            return f"{round(number, 1 if number < 10 else 0):g} {unit}"
    return f"{milliseconds:.0f} ms"


@register.filter
def dollars(amount: float) -> str:
    """One answer costs a fraction of a cent."""
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


@register.filter
def indented(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
