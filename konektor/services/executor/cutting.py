"""Cuts a result down to what the model may get, by whole items, and says what was cut."""

from typing import Any

from konektor.services import jsontext

_NOTE_CHARACTERS = 200
_SMALLEST_SHARE = 24


def cut(value: Any, characters: int) -> tuple[Any, str]:
    """The value and a note, which together fit in `characters`."""
    if (len(value) if isinstance(value, str) else _size(value)) <= characters:
        return value, ""
    room = min(_NOTE_CHARACTERS, characters // 2)
    notes: list[str] = []
    kept = _shrink(value, characters - room, "", notes)
    return kept, shorten(f"Cut to fit: {'; '.join(notes)}.", room)


def shorten(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: max(characters - 1, 0)] + "…"


def _size(value: Any) -> int:
    return len(jsontext.dumps(value))


def _shrink(value: Any, budget: int, path: str, notes: list[str]) -> Any:
    if _size(value) <= budget:
        return value
    if isinstance(value, list):
        return _shrink_list(value, budget, path, notes)
    if isinstance(value, dict):
        return _shrink_object(value, budget, path, notes)
    text = str(value)
    kept = text[: max(budget - 3, 0)]
    while kept and (over := _size(kept) + 1 - budget) > 0:
        kept = kept[: -max(over // 6, 1)]  # One character takes up to six when escaped.
    notes.append(f"{len(kept):,} of {len(text):,} characters{_within(path)}")
    return kept + "…"


def _shrink_list(items: list[Any], budget: int, path: str, notes: list[str]) -> list[Any]:
    used = count = 0
    for item in items:
        used += _size(item) + 1
        if used >= budget:
            break
        count += 1
    shown = count or int(budget >= _SMALLEST_SHARE)
    if shown < len(items):
        notes.append(f"{shown} of {len(items)} items{_within(path)}")
    return items[:count] or [_shrink(item, budget - 2, path, notes) for item in items[:shown]]


def _shrink_object(
    fields: dict[str, Any], budget: int, path: str, notes: list[str]
) -> dict[str, Any]:
    """Small fields stay whole, and the large ones share what is left."""
    sizes = {key: _size(value) for key, value in fields.items()}
    kept, left = {}, budget - 1
    for position, key in enumerate(sorted(sizes, key=sizes.__getitem__)):
        label = _size(key) + 2
        share = max(left // (len(sizes) - position) - label, _SMALLEST_SHARE)
        if label + min(share, sizes[key]) <= left:
            kept[key] = _shrink(fields[key], share, f"{path}.{key}".removeprefix("."), notes)
            left -= label + _size(kept[key])
    if len(kept) < len(fields):
        notes.insert(0, f"{len(kept)} of {len(fields)} fields{_within(path)}")
    return {key: kept[key] for key in fields if key in kept}


def _within(path: str) -> str:
    return f" in {path}" if path else ""
