"""Placeholders. A template is split once and then filled, so a value is never expanded again."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, Final

from konektor.services import jsontext
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.graphql_documents import read_operation
from konektor.services.executor.values import CallIdentity

NAME = r"[A-Za-z_][A-Za-z0-9_.-]{0,63}"
CALL_KEY = "call.idempotency_key"
SECRET = "secret."  # Before the name of one of `body_secrets`.
ABSENT: Final = object()

_BRACE = "{{brace}}"
_TOKEN = re.compile(rf"\{{\{{ *(?:input\.)?({NAME}) *\}}\}}|\{{({NAME})\}}")
_OPENING = re.compile(r"\{(?=[A-Za-z_{]| *\Z)")


@dataclass(frozen=True, slots=True)
class Text:
    """`fixed` has one more piece than `names`; they alternate."""

    fixed: tuple[str, ...]
    names: tuple[str, ...]

    def join(self, written: list[str]) -> str:
        return self.fixed[0] + "".join(map(str.__add__, written, self.fixed[1:]))


def split(text: str) -> Text:
    fixed, names, position = [""], [], 0
    for token in _TOKEN.finditer(text):
        fixed[-1] += text[position : token.start()]
        position = token.end()
        if token[0] == _BRACE:
            fixed[-1] += "{"
        else:
            names.append(token[1] or token[2])
            fixed.append("")
    fixed[-1] += text[position:]
    return Text(tuple(fixed), tuple(names))


_split_template = lru_cache(maxsize=4_096)(split)


def escape(text: str) -> str:
    """A template that stands for exactly this text."""
    return _OPENING.sub(_BRACE, text)


def literal(text: str) -> str:
    """For names and secrets, which may have been escaped but are never filled."""
    return text.replace(_BRACE, "{")


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    return "" if value is None else jsontext.dumps(value)


def look_up(name: str, values: Mapping[str, Any], call: CallIdentity) -> Any:
    return call.id if name == CALL_KEY else values.get(name)


def fill_text(
    text: str, values: Mapping[str, Any], call: CallIdentity, encode: Callable[[str], str]
) -> str:
    """An absent value leaves nothing in its place."""
    parts = _split_template(text)
    return parts.join([encode(as_text(look_up(name, values, call))) for name in parts.names])


def fill(template: Any, values: Mapping[str, Any], call: CallIdentity) -> Any:
    """Fills a JSON structure. Whatever holds only absent values is left out."""
    filled = fill_or_drop(template, values, call)
    if filled is ABSENT:
        return type(template)() if isinstance(template, dict | list) else None
    return filled


def fill_or_drop(template: Any, values: Mapping[str, Any], call: CallIdentity) -> Any:
    if isinstance(template, str):
        parts = _split_template(template)
        found = [look_up(name, values, call) for name in parts.names]
        if found and all(value is None for value in found):
            return ABSENT
        return found[0] if parts.fixed == ("", "") else parts.join(list(map(as_text, found)))
    if isinstance(template, dict) and template:
        pairs = ((key, fill_or_drop(item, values, call)) for key, item in template.items())
        return {literal(key): item for key, item in pairs if item is not ABSENT} or ABSENT
    if isinstance(template, list) and template:
        items = (fill_or_drop(item, values, call) for item in template)
        return [item for item in items if item is not ABSENT] or ABSENT
    return template


def names_in(template: Any) -> Iterator[str]:
    if isinstance(template, str) and "{" in template:
        yield from split(template).names
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from names_in(item)


def placed(definition: ToolDefinition) -> dict[str, str]:
    """Each name that the templates use -> the first field that uses it."""
    templates: dict[str, Any] = {"url": definition.url.partition("#")[0]}
    for group in ("query", "headers"):
        for index, pair in enumerate(getattr(definition, group)):
            templates[f"{group}.{index}.value"] = None if pair.secret else pair.value
    if definition.body:
        templates["body.template"] = definition.body.template
    if soap := definition.soap:
        templates["soap.template"] = soap.template
        templates["soap.header_template"] = soap.header_template
        templates["soap.envelope"] = soap.envelope
    fields: dict[str, str] = {}
    for field, template in templates.items():
        for name in names_in(template):
            fields.setdefault(name, field)
    return fields


def placeholders(definition: ToolDefinition) -> list[str]:
    """The parameters that the request asks for, in order. GraphQL variables are among them."""
    names = [name for name in placed(definition) if not name.startswith(SECRET)]
    if definition.graphql:
        given = definition.body.template if definition.body else None
        variables = read_operation(definition.graphql).variables
        names += [name for name in variables if not (isinstance(given, dict) and name in given)]
    return [name for name in dict.fromkeys(names) if name != CALL_KEY]
