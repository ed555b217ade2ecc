"""The fields of the tool form, filled and ready for its templates."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.template.loader import render_to_string

from apps.tools.admin.tool_conditions import OPERATORS
from apps.tools.admin.tool_fields import Field, Holder, Rows, holds
from apps.tools.admin.tool_form import texts_of
from apps.tools.admin.tool_pickers import CLAUSES, ENVIRONMENTS, with_pickers
from apps.tools.admin.tool_policy_sections import ENVIRONMENT_NAMES
from apps.tools.admin.tool_sections import DEFAULTS, FIELDS, ROWS, SECTIONS
from apps.tools.models import AuthProfile, CertificateProfile, Tool
from apps.tools.profiles import names_of
from apps.tools.references import can_be_lookup
from apps.workspaces.models import Workspace

NEW_ROW = "NEW"  # The browser puts a number in its place.
_AUTH_PROFILES = ("auth.profile", *(f"environment_settings.{e}.profile" for e in ENVIRONMENTS))
_USUAL = with_pickers(DEFAULTS)


@dataclass(frozen=True)
class Control:
    field: Field
    name: str
    text: str
    shown: bool
    is_usual: bool  # It holds the default.
    options: tuple[tuple[str, str], ...]
    hint: str  # Of the stored secret that a blank keeps.

    @property
    def placeholder(self) -> str:
        return self.hint or (self.field.example and f"e.g. {self.field.example}")

    @property
    def is_set(self) -> bool:
        """A fold around it then starts open."""
        return self.shown and not self.is_usual

    def __str__(self) -> str:
        return (_drawn_before if self.is_usual and not self.hint else _draw)(self)


def _draw(control: Control) -> str:
    return render_to_string("tools/form/control.html", {"control": control, "field": control.field})


# Most of a form's controls hold their default, and so look the same for every tool.
_drawn_before = lru_cache(maxsize=2_048)(_draw)


class Filler:
    """`hints` are those of the secrets that the tool already has, by path."""

    def __init__(self, workspace: Workspace, hints: Mapping[str, str]) -> None:
        self._hints = hints
        self._reads = _reads_of(workspace)
        self._offered = {
            **dict.fromkeys(_AUTH_PROFILES, names_of(AuthProfile, workspace)),
            "mtls_profile": names_of(CertificateProfile, workspace),
            "lookup.tool": list(self._reads),
        }

    def context(self, base: Holder) -> dict[str, Any]:
        """`base` is a definition with its secrets left blank."""
        shown = with_pickers(base)
        lists = {rows.name: self._rows(rows, shown[rows.name]) for rows in ROWS}
        return {
            "base": json.dumps(base),
            "form": self._controls(FIELDS, shown, _USUAL, "") | lists,
            "environments": ENVIRONMENT_NAMES,
            "pickers": {
                "reads": self._reads,
                "clauses": CLAUSES,
                "operators": {name: one.kinds for name, one in OPERATORS.items()},
            },
            "sections": [f"tools/form/{name}.html" for name in SECTIONS],
        }

    def _rows(self, rows: Rows, items: Sequence[Holder]) -> dict[str, Any]:
        def row(number: int | str, item: Holder) -> dict[str, Any]:
            prefix = f"{rows.name}.{number}."
            return {"prefix": prefix, **self._controls(rows.fields, item, rows.blank, prefix)}

        return {
            "name": rows.name,
            "noun": rows.noun,
            "template": f"tools/form/{rows.name}_row.html",
            "filled": [row(number, item) for number, item in enumerate(items)],
            "new": row(NEW_ROW, rows.blank),
        }

    def _controls(
        self, fields: Sequence[Field], data: Holder, defaults: Holder, prefix: str
    ) -> dict[str, Any]:
        texts, usual = texts_of(fields, data, defaults), texts_of(fields, {}, defaults)
        controls = {}
        for field in fields:
            text, shown = texts[field.name], holds(field.when, texts)
            hints = (self._hints.get(prefix + path) for path in (field.stored_at, field.also))
            controls[field.name.replace(".", "_")] = Control(
                field,
                prefix + field.name,
                text,
                shown,
                is_usual=text == usual[field.name],
                options=self._options(field, text),
                hint=next(filter(None, hints), "") if shown else "",
            )
        return controls

    def _options(self, field: Field, chosen: str) -> tuple[tuple[str, str], ...]:
        """A value that is not on offer stays chosen, so that saving does not change it."""
        more = (*self._offered.get(field.name, ()), chosen)
        others = {name: field.rare.get(name, name) for name in more if name not in field.options}
        return (*field.options.items(), *others.items())


def _reads_of(workspace: Workspace) -> dict[str, dict[str, list[str]]]:
    """What each tool that can be a look-up takes, and which parts it gives."""
    tools = Tool.objects.filter(workspace=workspace).defer("secrets").order_by("name")
    return {
        read.name: {
            "takes": [one.name for one in read.parameters if not one.source],
            "gives": read.response_parts,
        }
        for read in (tool.definition for tool in tools)
        if can_be_lookup(read)
    }
