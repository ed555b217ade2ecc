"""Hides sensitive values and payment card numbers from Activity, logs, exports and webhooks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from konektor.services import jsontext
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.parts import steps_of
from konektor.services.executor.scrubbing import MASK, SHORTEST_SECRET, Scrubber, as_sent
from konektor.services.executor.secrets import snake_case
from konektor.services.executor.templates import as_text

_GONE = object()
_THOROUGH_CHARACTERS = 500
_MOST_OTHER_VALUES = 200
_LONG_DIGITS = re.compile(r"\d[\d -]{11,}\d")
_CANDIDATE = re.compile(
    r"(?<![\w+/#-])(?<!\d[.,])(\d{13,19}|\d{4}([ -])(\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{4,5}))"
    r"(?![\w/]|[-.,]\d)"
)
_ISSUED = re.compile(
    r"4\d{12}(\d{3}){0,2}"  # Visa
    r"|(5[1-5]|2[2-7])\d{14}"  # Mastercard, Mir
    r"|3[47]\d{13}"  # American Express
    r"|3(0[0-5]|[689]\d)\d{11}(\d{2})?"  # Diners Club
    r"|(35|6[02-5]|50|5[6-8])\d{14}(\d{3})?"  # JCB, Discover, UnionPay, RuPay, Maestro
)
_NOT_A_CARD = (
    r"id|ids|uid|order|invoice|tracking|track|ref|reference|sku|barcode|ean|gtin|imei|serial|code"
    r"|awb|waybill|resi|shipment|parcel|transaction|phone|telephone|tel|mobile|msisdn|whatsapp|fax"
)
_NAMED_OTHERWISE = re.compile(rf"(^|_)({_NOT_A_CARD})(_(number|no|nr|num))?$")
_NAMED_CARD = re.compile(r"(^|_)(card|pan|cc)(_?(number|no|nr|num))?$")
_CALLED_OTHERWISE = re.compile(rf"(\b|_)({_NOT_A_CARD})([ _](number|no|is))*\W{{1,4}}$", re.I)


class _Echoes(Scrubber):
    """A caller chooses these values, and a pattern for every escape of a long one takes seconds."""

    def __init__(self, values: Sequence[str]) -> None:
        ordered = sorted({value for value in values if len(value) >= SHORTEST_SECRET}, key=len)
        few = sum(total <= _THOROUGH_CHARACTERS for total in accumulate(map(len, ordered)))
        super().__init__(ordered[:few])
        self._too_many = len(ordered) - few > _MOST_OTHER_VALUES
        others = () if self._too_many else reversed(ordered[few:])
        self._others = [sent for value in others for sent in as_sent(value)]

    def text(self, text: str) -> str:
        for value in self._others:
            text = text.replace(value, MASK)
        return MASK if self._too_many and text else super().text(text)


class Masks:
    """Of one call. A sensitive argument is also hidden where the answer repeats it."""

    def __init__(
        self, definition: ToolDefinition | None, values: Any, inherited: Sequence[str] = ()
    ) -> None:
        parameters = definition.parameters if definition else ()
        self._names = {parameter.name for parameter in parameters if parameter.sensitive}
        self._parts = definition.sensitive_parts if definition else ()
        own = [values.get(name) for name in self._names] if isinstance(values, Mapping) else []
        self.hidden = [*inherited, *filter(None, _texts(own))]
        self._echoes = _Echoes(self.hidden) if self.hidden else None

    def arguments(self, arguments: Any) -> Any:
        if self._names and not isinstance(arguments, dict):
            return None if arguments is None else MASK
        if self._names:
            arguments = {n: MASK if n in self._names else item for n, item in arguments.items()}
        return self.anything(arguments)

    def result(self, result: Any) -> Any:
        return self.anything(with_parts_masked(result, self._parts))

    def anything(self, value: Any) -> Any:
        return without_card_numbers(self._echoes.value(value) if self._echoes else value)


def without_parts(answer: Any, parts: Sequence[str]) -> Any:
    return _at_parts(answer, parts, _GONE)


def with_parts_masked(answer: Any, parts: Sequence[str]) -> Any:
    return _at_parts(answer, parts, MASK)


def masked_texts(whole: Any, masked: Any) -> Iterator[str]:
    """The values that a mask has replaced."""
    if isinstance(whole, dict) and isinstance(masked, dict):
        whole, masked = list(whole.values()), list(masked.values())
    if isinstance(whole, list) and isinstance(masked, list):
        for pair in zip(whole, masked, strict=False):
            yield from masked_texts(*pair)
    elif masked == MASK != whole:
        yield from _texts(whole)


def without_card_numbers(value: Any) -> Any:
    text = value if isinstance(value, str) else jsontext.dumps(value)
    return _cards_hidden(value, "") if _LONG_DIGITS.search(text) else value


def _cards_hidden(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return {name: _cards_hidden(item, snake_case(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_cards_hidden(item, key) for item in value]
    # An id or a phone number can pass the checksum by chance: one in ten does.
    if isinstance(value, str) and not (
        _NAMED_OTHERWISE.search(key) and _CANDIDATE.fullmatch(value)
    ):
        return _CANDIDATE.sub(_hidden, value)
    if type(value) is int and _NAMED_CARD.search(key) and _is_card(str(value)):
        return MASK + str(value)[-4:]
    return value


def _hidden(found: re.Match[str]) -> str:
    digits = re.sub(r"\D", "", found[0])
    before = found.string[max(0, found.start() - 40) : found.start()]
    return (
        MASK + digits[-4:]
        if _is_card(digits) and not _CALLED_OTHERWISE.search(before)
        else found[0]
    )


def _is_card(digits: str) -> bool:
    doubled = (sum(divmod(int(d) * (1 + place % 2), 10)) for place, d in enumerate(digits[::-1]))
    return bool(_ISSUED.fullmatch(digits)) and sum(doubled) % 10 == 0


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif not isinstance(value, bool):
        yield as_text(value)


def _at_parts(value: Any, parts: Sequence[str], replacement: object) -> Any:
    for part in parts:
        value = _at(value, steps_of(part), replacement)
    return value


def _at(value: Any, steps: list[str], replacement: object) -> Any:
    if not steps:
        return replacement
    if isinstance(value, list):
        # A numbered step covers every item: lists are filtered and cut, so numbers shift.
        rest = steps[1:] if steps[0].isdecimal() else steps
        return [item for each in value if (item := _at(each, rest, replacement)) is not _GONE]
    if isinstance(value, dict) and steps[0] in value:
        changed = value | {steps[0]: _at(value[steps[0]], steps[1:], replacement)}
        return {key: item for key, item in changed.items() if item is not _GONE}
    return value
