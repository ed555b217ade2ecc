"""Parts of an answer: `data.name`, `items.sku` through a list, `items[0]`, `["odd.key"]`."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from konektor.services.errors import Refusal

Tree = dict[str, "Tree | None"]  # None takes everything below.

MAX_LISTED_PATHS = 500
_MISSING = object()
_PLAIN_KEY = re.compile(r'[^.\[\],\s"*$]([^.\[\],\n"]*[^.\[\],\s"])?')
_STEP = re.compile(r'\.?(?:\[("(?:[^"\\]|\\.)*")\]|\[(\d+)\]|\[\*?\]|([^.\[\]]+))')


def steps_of(part: str, field: str | None = None) -> list[str]:
    text = re.sub(r"^\$(?=[.\[])", "", part)
    found = list(_STEP.finditer(text))
    try:
        named = (step for step in found if step.lastindex and step[3] != "*")
        steps = [json.loads(step[1]) if step[1] else step[2] or step[3] for step in named]
    except ValueError:
        steps = []
    if not steps or "".join(step[0] for step in found) != text:
        detail = "This part cannot be read. Write names with dots between them, like data.name."
        raise Refusal("invalid", detail, field=field)
    return steps


@lru_cache(maxsize=1_024)
def _tree(parts: tuple[str, ...]) -> Tree:
    root: Tree = {}
    for *parents, last in map(steps_of, parts):
        node: Tree | None = root
        for step in parents:
            node = None if node is None else node.setdefault(step, {})
        if node is not None:
            node[last] = None
    return root


def pick(answer: Any, parts: Sequence[str]) -> Any:
    """Only those parts, nested as in the answer; None when it has none of them."""
    picked = _pick(answer, _tree(tuple(parts))) if parts else answer
    return None if picked is _MISSING else picked


def _pick(value: Any, tree: Tree | None) -> Any:
    if tree is None or value is None or value == []:
        return value
    if isinstance(value, dict):
        pairs = ((key, _pick(value[key], below)) for key, below in tree.items() if key in value)
        return {key: item for key, item in pairs if item is not _MISSING} or _MISSING
    if isinstance(value, list):
        each = {key: below for key, below in tree.items() if not key.isdecimal()}
        items = (
            _pick(item, _merged(each, tree[str(index)]) if str(index) in tree else each)
            for index, item in enumerate(value)
            if each or str(index) in tree
        )
        return [item for item in items if item is not _MISSING] or _MISSING
    return _MISSING


def _merged(one: Tree | None, other: Tree | None) -> Tree | None:
    if one is None or other is None:
        return None
    return {key: _merged(one.get(key, {}), other.get(key, {})) for key in one | other}


def paths_of(answer: Any) -> list[str]:
    """The part that picks each value of the answer, each once, in the answer's order."""
    return list(islice(dict.fromkeys(filter(None, _paths(answer, ""))), MAX_LISTED_PATHS))


def _paths(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            plain = _PLAIN_KEY.fullmatch(key)
            step = f".{key}" if plain else f"[{json.dumps(key, ensure_ascii=False)}]"
            yield from _paths(item, (path + step).removeprefix("."))
    elif isinstance(value, list) and value:
        for item in value:
            yield from _paths(item, path)
    else:
        yield path
