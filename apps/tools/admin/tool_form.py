"""Between a definition and the texts of the form. Whether a tool is valid is save_tool's to say.

The form carries the definition that it was opened with, its `base`, and only what staff changed
is written over that. So values keep their exact types, and keys that have no field survive.
"""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from apps.tools.admin.tool_fields import UNSET, Field, Holder, Rows, holds, names_in
from apps.tools.admin.tool_pickers import Picked, with_pickers
from apps.tools.admin.tool_sections import DEFAULTS, FIELDS, OPTIONAL_OBJECTS, ROWS
from konektor.services import jsontext
from konektor.services.errors import Refusal

SAMPLE = "sample."  # Before the name of a parameter, it names that value of the test.

_LINE_BREAK = re.compile(r"\r\n?|\n")
_ROW_NAME = re.compile(r"(\w+)\.(\d{1,6})\.(.+)")


def texts_of(fields: Sequence[Field], data: Holder, defaults: Holder) -> dict[str, str]:
    """What the fields show for a tool or a row, as a browser would send it back."""
    texts = {}
    for field in fields:
        if field.derive:
            text = field.derive(data)
        else:
            holder, key = _place(data, field.stored_at)
            value = holder.get(key, _place(defaults, field.stored_at)[0].get(key))
            text = field.kind.show(value, holder)
        texts[field.name] = _as_typed(field, text)
    return texts


def _put(data: dict[str, Any], path: str, value: Any) -> None:
    *parents, key = path.split(".")
    holder = data
    for parent in parents:
        if holder.get(parent) is None:
            holder[parent] = {}
        holder = holder[parent]
    if value is UNSET:
        holder.pop(key, None)
    else:
        holder[key] = value


class Submission:
    """A posted form. `data` is the whole definition, and `unreadable` what could not go in it.

    `unfinished` are the problems of its pickers, which matter only to the rules and the identity.
    """

    def __init__(self, posted: Mapping[str, str]) -> None:
        self.posted = posted
        self.unreadable: dict[str, list[str]] = {}
        self._controls: dict[str, str] = {}  # The name in the form, by path in the definition.
        try:
            self.base = jsontext.loads(posted["base"])
            self._shown = with_pickers(self.base)
            self.data = self._read_tool()
            self.unfinished = Picked(self.data).problems
        except (ValueError, LookupError, TypeError, AttributeError):
            raise damaged() from None

    def whole(self) -> dict[str, Any]:
        if self.unreadable:
            raise Refusal("invalid", "Some of the JSON cannot be read.", fields=self.unreadable)
        return self.data

    def finished(self) -> dict[str, Any]:
        if problems := self.unreadable | self.unfinished:
            raise Refusal("invalid", "Some of the form is unfinished.", fields=problems)
        return self.data

    def control_of(self, path: str) -> str:
        """The field that holds this path of the definition; blank if there is none."""
        if path.startswith((SAMPLE, "sample:")):
            return path
        while path and path not in self._controls:
            path = path.rpartition(".")[0]
        return self._controls.get(path, "")

    def _read_tool(self) -> dict[str, Any]:
        data = self._read(FIELDS, self._shown, DEFAULTS, self.posted)
        for name, condition in OPTIONAL_OBJECTS.items():
            if not holds(condition, self.posted):
                data[name] = None
        return data | {rows.name: self._read_rows(rows) for rows in ROWS}

    def _read_rows(self, rows: Rows) -> list[dict[str, Any]]:
        """In the order posted. A row's number is its place in the base, or higher if it is new."""
        posted: dict[int, dict[str, str]] = {}
        for name, text in self.posted.items():
            if (match := _ROW_NAME.fullmatch(name)) and match[1] == rows.name:
                posted.setdefault(int(match[2]), {})[match[3]] = text
        self._controls |= dict.fromkeys(filter(None, (rows.name, rows.also)), rows.name)
        before, untouched = self._shown[rows.name], texts_of(rows.fields, rows.blank, rows.blank)
        read: list[dict[str, Any]] = []
        for number, texts in posted.items():
            if any(texts.get(name, "") != text for name, text in untouched.items()):
                base = before[number] if number < len(before) else rows.blank
                prefixes = f"{rows.name}.{len(read)}.", f"{rows.name}.{number}."
                read.append(self._read(rows.fields, base, rows.blank, texts, *prefixes))
        return read

    def _read(
        self,
        fields: Sequence[Field],
        base: Holder,
        defaults: Holder,
        posted: Mapping[str, str],
        path_prefix: str = "",
        name_prefix: str = "",
    ) -> dict[str, Any]:
        data, before = deepcopy(dict(base)), texts_of(fields, base, defaults)
        now = {field.name: _as_typed(field, posted.get(field.name, "")) for field in fields}
        stored = [field for field in fields if field.stored_at]
        shown = [field for field in stored if holds(field.when, now)]
        for field in stored:
            switched = any(now[name] != before[name] for name in names_in(field.when))
            if switched and not holds(field.when, now):
                _put(data, field.stored_at, UNSET)
        for field in shown:
            for path in filter(None, (field.stored_at, field.also)):
                self._controls[path_prefix + path] = name_prefix + field.name
            untouched = now[field.name] == before[field.name] and holds(field.when, before)
            try:
                _put(data, field.stored_at, _value(field, now[field.name], data, base, untouched))
            except ValueError as error:
                self.unreadable[path_prefix + field.stored_at] = [str(error)]
        return data


def damaged() -> Refusal:
    return Refusal("invalid", "The form did not arrive whole. Reload the page and try again.")


def _value(field: Field, text: str, data: Holder, base: Holder, untouched: bool) -> Any:
    value = field.kind.read(text, _place(data, field.stored_at)[0])
    holder, key = _place(base, field.stored_at)
    # The same text can mean something else now: an example, say, after its type has changed.
    if untouched and value == field.kind.read(text, holder):
        return holder.get(key, UNSET)
    return value


def _place(data: Holder, path: str) -> tuple[Holder, str]:
    *parents, key = path.split(".")
    for parent in parents:
        data = data.get(parent) or {}
    return data, key


def _as_typed(field: Field, text: str) -> str:
    return _LINE_BREAK.sub(
        "\n" if field.kind.widget in ("textarea", "code", "editor") else "", text
    )
