"""The fields of the tool form, filled and ready for its templates."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string

from apps.tools.admin.tool_fields import Field, Holder, Rows, holds
from apps.tools.admin.tool_form import texts_of
from apps.tools.admin.tool_sections import DEFAULTS, FIELDS, ROWS, SECTIONS
from apps.tools.models import AuthProfile, CertificateProfile
from apps.workspaces.models import Workspace

NEW_ROW = "NEW"  # The browser puts a number in its place.
_PROFILES: dict[str, type[AuthProfile | CertificateProfile]] = {
    "auth.profile": AuthProfile,
    "mtls_profile": CertificateProfile,
}


@dataclass(frozen=True)
class Control:
    field: Field
    name: str
    text: str
    shown: bool
    is_set: bool  # It differs from the default, so a fold around it starts open.
    options: Mapping[str, str]
    hint: str  # Of the stored secret that a blank keeps.

    @property
    def placeholder(self) -> str:
        return self.hint or (self.field.example and f"e.g. {self.field.example}")

    def __str__(self) -> str:
        return render_to_string("tools/form/control.html", {"control": self, "field": self.field})


class Filler:
    """`hints` are those of the secrets that the tool already has, by path."""

    def __init__(self, workspace: Workspace, hints: Mapping[str, str]) -> None:
        self._hints = hints
        self._profiles = {
            name: sorted(model.objects.filter(workspace=workspace).values_list("name", flat=True))
            for name, model in _PROFILES.items()
        }

    def context(self, base: Holder) -> dict[str, Any]:
        """`base` is a definition with its secrets left blank."""
        lists = {rows.name: self._rows(rows, base[rows.name]) for rows in ROWS}
        return {
            "base": json.dumps(base),
            "form": self._controls(FIELDS, base, DEFAULTS, "") | lists,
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
                is_set=shown and text != usual[field.name],
                options=self._options(field, text),
                hint=next(filter(None, hints), "") if shown else "",
            )
        return controls

    def _options(self, field: Field, chosen: str) -> dict[str, str]:
        """A value that is not on offer stays chosen, so that saving does not change it."""
        more = (*self._profiles.get(field.name, ()), chosen)
        return {**field.options, **{name: name for name in more if name not in field.options}}
