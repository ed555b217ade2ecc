"""The values of a command, as slots that keep what was pasted as their example."""

import re
from collections.abc import Set
from typing import Any

from apps.tools.importers.drafts import Draft, Path, Slot
from apps.tools.importers.names import is_amount
from apps.tools.importers.results import FilledBy
from konektor.services.executor.secrets import credentials_among

MOST_INPUTS = 300  # The rest of a larger request stays as it was pasted.

# Postman's `{{token}}`, and cmd's `%TOKEN%`, which unlike `%C3%A9` starts with no hex pair.
_VARIABLE = re.compile(r"\{\{[^{}]+\}\}|%(?![0-9A-Fa-f]{2}(?:%|[0-9]))[A-Z][A-Z0-9_]{2,}%")
_COUNT = re.compile(r"(qty|quantity|limit|count|offset|page|size)\W*$", re.IGNORECASE)
_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array"}
_SECRET_IN_BODY = "This looks like a secret. As a fixed value, it is stored encrypted."


class Values:
    def __init__(self, draft: Draft, variables: Set[str]) -> None:
        self._draft = draft
        self._variables = variables

    def has_variable(self, text: str) -> bool:
        shell_words = re.findall(r"\$\{[^{}]+\}|\$[\w:]*\w", text)
        return bool(_VARIABLE.search(text)) or any(
            word in self._variables or word.partition(":")[0] in self._variables
            for word in shell_words
        )

    def tree(self, place: str, value: Any, path: Path = ()) -> Any:
        """JSON with a slot for each of its values. A list of like values counts as one."""
        if len(self._draft.slots) >= MOST_INPUTS:
            return value
        if isinstance(value, dict):
            return {key: self.tree(place, item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list) and not _is_plain_list(value):
            return [self.tree(place, item, (*path, index)) for index, item in enumerate(value)]
        return self.slot(place, path, value)

    def text(self, place: str, name: str, texts: list[str]) -> Any:
        """A form or query value, which is a list when its name is repeated."""
        is_list = len(texts) > 1 or name.endswith("[]")
        return self.slot(place, (name,), texts if is_list else _typed(name, texts[0]))

    def slot(self, place: str, path: Path, value: Any, filled_by: FilledBy = "agent") -> Any:
        if len(self._draft.slots) >= MOST_INPUTS:
            return value
        parameter = {"type": _type_of(value), "required": True, "example": value}
        if isinstance(value, list):
            parameter["schema"] = {"items": {"type": _type_of(value[0])}}
        slot = Slot(place, path, parameter, filled_by, required=place == "path")
        name = str(path[-1]) if path else ""
        if _starts_fixed(name, value):
            slot.filled_by = "fixed"
        if isinstance(value, str) and self.has_variable(value):
            slot.warning = "The command only names this value. Enter a real one."
        self._draft.add(slot)
        _fix_credentials([one for one in self._draft.slots[-2:] if one.place == "body"])
        return slot


def _fix_credentials(neighbours: list[Slot]) -> None:
    for place in credentials_among(
        [str(slot.path[-1]) if slot.path else "" for slot in neighbours]
    ):
        slot = neighbours[place]
        slot.filled_by, slot.is_credential, slot.parameter["sensitive"] = "fixed", True, True
        if isinstance(slot.parameter["example"], str):
            slot.warning = slot.warning or _SECRET_IN_BODY


def _starts_fixed(name: str, value: Any) -> bool:
    """Switches, blanks, and what decides which operation runs are not handed to the model."""
    if not isinstance(value, str):
        return value is None or isinstance(value, bool)
    is_graphql = name == "query" and re.match(r"\s*(\{|(query|mutation)\b[^{]*\{)", value)
    return value.lower() in ("", "true", "false") or name == "_method" or bool(is_graphql)


def _type_of(value: Any) -> str:
    return _TYPES.get(type(value), "string")


def _is_plain_list(items: list[Any]) -> bool:
    return {type(item) for item in items} in ({str}, {int}, {float})


def _typed(name: str, text: str) -> Any:
    """Other digits stay text: the next postcode or order number may start with a zero."""
    if text in ("true", "false"):
        return text == "true"
    if (is_amount(name) or _COUNT.search(name)) and re.fullmatch(r"0|[1-9][0-9]{0,14}", text):
        return int(text)
    return text
