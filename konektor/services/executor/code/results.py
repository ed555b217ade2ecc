"""Values that leave the sandbox, as JSON values of a bounded size."""

from typing import Any

from konektor.services import jsontext
from konektor.services.errors import Refusal

MOST_BYTES = 4 * 1024 * 1024
_BYTES_PER_VALUE = 8


def as_json(value: Any, what: str) -> Any:
    try:
        return jsontext.loads(jsontext.dump_bytes(_Copier(what).copy(value)))
    except (ValueError, TypeError, RecursionError):
        raise Refusal("code_error", f"The code failed: {what} cannot be written as JSON.") from None


class _Copier:
    """Counts as it goes: a list that holds another many times is small only until it is written."""

    def __init__(self, what: str) -> None:
        from pydantic_monty import MontyClassProxy, MontyNamedTuple

        self._what, self._left = what, MOST_BYTES
        self._instance, self._named_tuple = MontyClassProxy, MontyNamedTuple

    def copy(self, value: Any) -> Any:
        self._left -= _BYTES_PER_VALUE
        if isinstance(value, str | bytes):
            self._left -= len(value)
        elif isinstance(value, int):
            self._left -= value.bit_length() // 3
        if self._left < 0:
            detail = f"The code failed: {self._what} is larger than {MOST_BYTES >> 20} MB."
            raise Refusal("code_memory", detail)
        if isinstance(value, self._instance):
            value = value.attributes
        if isinstance(value, dict):
            return {self.copy(key): self.copy(item) for key, item in value.items()}
        if isinstance(value, list | tuple | self._named_tuple):
            return [self.copy(item) for item in value]
        if isinstance(value, set | frozenset):  # Sorted, so that a replay asks for the same.
            return sorted(map(self.copy, value), key=jsontext.dumps)
        return value
