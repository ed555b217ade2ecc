"""Secrets inside a body. A frozen request holds a marker for each, which signing replaces."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.templates import SECRET, placed

BodyFormat = Literal["json", "xml", "form", "text"]

# Letters and digits, which no encoding alters. The last letter says what it stands for: a secret
# (X), a secret in a document that is itself the text of an element (Z), or nothing (Y).
_START = "KonektorSecret"
MARKER = re.compile(rf"{_START}((?:[0-7][0-9a-f])+)([XZ])")
STAND_IN = re.compile(rf"{_START}[0-9a-f]+[XY]")
_JSON_START = re.compile(r'\s*(?:[\[{]\s*)+"')


def markers(names: Iterable[str], *, inert: bool = False) -> dict[str, str]:
    """By placeholder. A body that is built with inert ones must hold no marker at all."""
    end = "Y" if inert else "X"
    return {SECRET + name: f"{_START}{name.encode().hex()}{end}" for name in names}


def nested(text: str) -> str:
    return MARKER.sub(rf"{_START}\1Z", text)


def replace_markers(body: str, written: Callable[[str, bool], str]) -> str:
    """`written` gets a secret's name, and whether it is nested."""
    return MARKER.sub(
        lambda found: written(bytes.fromhex(found[1]).decode(), found[2] == "Z"), body
    )


def names_used(definition: ToolDefinition) -> list[str]:
    return [name.removeprefix(SECRET) for name in placed(definition) if name.startswith(SECRET)]


def name_for(label: str) -> str:
    """A name for the secret of a field, short enough for a placeholder."""
    return re.sub(r"[^A-Za-z0-9_]+", "_", label)[-50:].strip("_") or "value"


def placeholder(name: str) -> str:
    return f"{{{{{SECRET}{name}}}}}"


def body_format(definition: ToolDefinition) -> BodyFormat:
    body = definition.body
    if body is None or body.kind == "json":
        return "xml" if definition.soap else "json"
    if body.kind != "raw":
        return "form" if body.kind == "form" else "text"
    chosen = (one.value for one in definition.headers if one.name.lower() == "content-type")
    return raw_format(next(chosen, "") or body.content_type, str(body.template))


def raw_format(content_type: str, template: str) -> BodyFormat:
    """XML or JSON under another content type is still parsed as such, so is escaped as such."""
    content_type = content_type.lower()
    if "json" in content_type:
        return "json"
    if "xml" in content_type or "html" in content_type or template.lstrip().startswith("<"):
        return "xml"
    if "urlencoded" in content_type:
        return "form"
    return "json" if _JSON_START.match(template) else "text"
