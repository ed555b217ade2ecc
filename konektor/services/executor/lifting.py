"""Lifts passwords and keys that were typed into a body out of it, and into `body_secrets`."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_plus

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor import templates
from konektor.services.executor.body_secrets import (
    BodyFormat,
    body_format,
    name_for,
    names_used,
    placeholder,
)
from konektor.services.executor.definition import BodySecret, ToolDefinition
from konektor.services.executor.scrubbing import MASK
from konektor.services.executor.secrets import credentials_among

_CDATA = r"<!\[CDATA\[((?>(?!\]\]>|<!\[CDATA\[).)*+)\]\]>"


def _from_xml(text: str) -> str:
    return found[1] if (found := re.fullmatch(_CDATA, text, re.DOTALL)) else html.unescape(text)


def _from_json(text: str) -> str:
    with suppress(ValueError):
        return str(jsontext.loads(f'"{text}"'))
    return text


# How each kind of text writes a named value, and how that value is read.
_FIELDS: dict[BodyFormat, tuple[str, Callable[[str], str]]] = {
    "xml": (
        r"<(?:[\w.-]++:)?(?P<name>[\w.-]++)(?:\s[^<>]*+)?(?<!/)>\s*+"
        rf"(?P<value>(?!<!\[CDATA\[\s*<){_CDATA}|[^<]++)\s*+(?=</)",
        _from_xml,
    ),
    "json": (r'"(?P<name>[\w.-]++)"\s*+:\s*+"(?P<value>(?>[^"\\]|\\.)*+)"', _from_json),
    "form": (r"(?:^|&)(?P<name>[^&=]++)=(?P<value>[^&]*+)", unquote_plus),
    "text": (r'; name="(?P<name>[^"]++)"\r?\n\r?\n(?P<value>[^\r\n]*+)(?=\r?\n--)', str),
}


def lift_secrets(definition: ToolDefinition) -> ToolDefinition:
    """Doing so twice is safe. A secret that the body no longer uses is forgotten."""
    lifter, changes = _Lifter(_still_used(definition)), dict[str, Any]()
    if body := definition.body:
        if body.kind == "raw" and isinstance(body.template, str):
            template = lifter.text(body.template, body_format(definition))
        else:
            template = lifter.tree(body.template)
        changes["body"] = body.model_copy(update={"template": template})
    if soap := definition.soap:
        lifted = {
            "template": lifter.tree(soap.template),
            "header_template": lifter.tree(soap.header_template),
            "envelope": lifter.text(soap.envelope, "xml"),
        }
        changes["soap"] = soap.model_copy(update=lifted)
    return definition.model_copy(update=changes | {"body_secrets": lifter.secrets})


def _still_used(definition: ToolDefinition) -> list[BodySecret]:
    used = set(names_used(definition))
    for index, secret in enumerate(definition.body_secrets):
        if secret.name not in used and secret.value and not secret.value.startswith(MASK):
            detail = f"Write {placeholder(secret.name)} in the body, or remove this secret."
            raise Refusal("invalid", detail, field=f"body_secrets.{index}.name")
    return [secret for secret in definition.body_secrets if secret.name in used]


class _Lifter:
    def __init__(self, secrets: list[BodySecret]) -> None:
        self.secrets = secrets
        self._uses = dict.fromkeys((secret.name for secret in secrets), 1)

    def tree(self, node: Any, label: str = "") -> Any:
        """`label` is the name that `node` is under, if that is a credential's."""
        if isinstance(node, dict):
            places = credentials_among(list(node))
            return {
                key: self.tree(item, key if place in places else "")
                for place, (key, item) in enumerate(node.items())
            }
        if isinstance(node, list):
            return [self.tree(item, label) for item in node]
        return self._lift(label, node, str) if label and isinstance(node, str) else node

    def text(self, template: str, format: BodyFormat) -> str:
        pattern, read = _FIELDS[format]
        fields = list(re.finditer(pattern, template, re.DOTALL))
        pieces, position = [], 0
        for place in sorted(credentials_among([field["name"] for field in fields])):
            field = fields[place]
            lifted = self._lift(field["name"], field["value"], read)
            pieces += [template[position : field.start("value")], lifted]
            position = field.end("value")
        return "".join(pieces) + template[position:]

    def _lift(self, label: str, template: str, read: Callable[[str], str]) -> str:
        text = templates.split(template)
        value = read(text.fixed[0]).strip()
        if text.names or value.lower() in ("", "true", "false"):
            return template
        name = wanted = name_for(label)
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted}_{self._uses[wanted]}"
        self._uses[name] = 1
        self.secrets.append(BodySecret(name=name, value=value))
        return placeholder(name)
