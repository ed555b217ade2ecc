"""The body and the headers of a SOAP operation, as slots."""

from typing import Any

from apps.tools.importers.drafts import Draft, Secret, Slot
from apps.tools.importers.openapi.schemas import Schema
from apps.tools.importers.wsdl_schemas import (
    Described,
    InputSchemas,
    description_of,
    with_repeats,
)
from konektor.services.executor.soap.requests import SPREAD_KEY
from konektor.services.executor.soap.shapes import Field, Shape
from konektor.services.limits import Limits

Names = tuple[str, ...]


class Inputs:
    def __init__(self, draft: Draft, place: str, schemas: InputSchemas, limits: Limits) -> None:
        self._draft = draft
        self._place = place
        self._schemas = schemas
        self._limits = limits
        self.wanted: list[Slot] = []  # Optional, but the first of some alternatives.

    def template(self, shape: Shape) -> dict[str, Any]:
        """Required groups are opened as far as the limit on parameters allows."""
        slots, notes = len(self._draft.slots), len(self._draft.notes)
        for levels in (3, 2, 1):
            template = self._fields(shape, (), levels)
            if sum(slot.required for slot in self._draft.slots) <= self._limits.parameters:
                return template
            del self._draft.slots[slots:], self._draft.notes[notes:]
        self._draft.notes.append(
            f"It needs more values than the {self._limits.parameters} parameters that a tool may "
            "have, so they are given together as an object."
        )
        return self._fields(shape, (), 0)

    def _fields(self, shape: Shape, path: Names, levels: int) -> dict[str, Any]:
        """With no `levels` left, all the values of a group share one slot."""
        template: dict[str, Any] = {}
        shared = []
        for name, each in shape.fields.items():
            needed, inner = self._schemas.is_needed(each), (*path, name)
            signs_in = self._schemas.needs(each.shape, credential=True)
            if each.fixed is not None:
                continue
            if self._is_wrapper(each, shape, path):
                template[name] = self._fields(each.shape, inner, levels)
            elif name in self._schemas.credentials(shape) or (signs_in and not needed):
                self._note_credential(inner, needed=needed)
                template |= {name: Secret(inner)} if needed else {}
            elif signs_in or (needed and levels > 1 and _is_one_group(each)):
                template[name] = self._fields(each.shape, inner, max(levels - 1, min(levels, 1)))
            elif not levels:
                shared.append(each)
            elif slot := self._field_slot(each, shape, inner):
                template[name] = slot
        if shared:
            others = frozenset(shape.fields.keys() - {each.name for each in shared})
            schema = self._noted(self._schemas.describe(shape, others), path)
            needed = any(map(self._schemas.is_needed, shared))
            template[SPREAD_KEY] = self._slot(path, schema, needed, "")
        return template

    def _is_wrapper(self, each: Field, parent: Shape, path: Names) -> bool:
        """Generators put a request's values in one element, and often call it optional."""
        is_alone = len(parent.fields) == 1 and not path and self._place == "body"
        return is_alone and _is_one_group(each)

    def _field_slot(self, each: Field, parent: Shape, path: Names) -> Slot | None:
        schema = self._noted(self._schemas.describe(each.shape), path)
        if schema.get("properties") == {} and (each.required or each.shape.fields):
            return None  # Nothing in it can be given.
        room = self._limits.description_characters
        if len(each.documentation) > room:
            self._draft.notes.append(f"Descriptions of inputs were shortened to {room} characters.")
        if each.shape.is_abstract:
            self._draft.notes.append(
                f"“{each.name}” must be one of several types, which a tool cannot choose from. "
                "To send it, write the envelope by hand."
            )
        needed, text = self._schemas.is_needed(each), description_of(each, parent, room)
        slot = self._slot(path, with_repeats(each, schema), needed, text)
        if each.required or (each.branches and not any(branch for _, branch in each.branches)):
            self.wanted.append(slot)
        return slot

    def _slot(self, path: Names, schema: Schema, required: bool, description: str) -> Slot:
        parameter = {"type": schema["type"], "required": required, "description": description}
        if "enum" in schema:
            parameter["choices"] = schema["enum"]
        if more := {key: value for key, value in schema.items() if key not in ("type", "enum")}:
            parameter["schema"] = more
        slot = Slot(self._place, path, parameter, required=required)
        if self._place == "header":
            slot.filled_by = "omitted"
        return self._draft.add(slot)

    def _noted(self, described: Described, path: Names) -> Schema:
        for name in described.credentials:
            self._note_credential((*path, name), needed=False)
        if described.is_cut:
            self._draft.notes.append(
                f"“{'.'.join(path) or self._place}” is very large or contains itself, so its "
                "deepest optional fields are left out."
            )
        return described.schema

    def _note_credential(self, path: Names, *, needed: bool) -> None:
        fate = (
            "a secret that you enter"
            if needed
            else "left out. To send it, write {{secret.NAME}} for it under SOAP details"
        )
        self._draft.notes.append(f"“{'.'.join(path)}” looks like a credential, so it is {fate}.")


def _is_one_group(each: Field) -> bool:
    return bool(each.shape.fields) and not each.repeats
