"""CEL expressions, compiled once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from konektor.services.errors import Refusal

# The parser and the interpreter recurse in native code, where running out of stack is fatal.
MAX_CHARACTERS = 1_000


class ExpressionError(Exception):
    """It could not be decided for these values. The message holds none of them."""

    def __init__(self, detail: str, missing_key: str | None = None) -> None:
        super().__init__(detail)
        self.missing_key = missing_key


@dataclass(frozen=True, slots=True)
class Expression:
    _execute: Callable[[dict[str, Any]], Any]

    def holds(self, variables: Mapping[str, Any]) -> bool:
        """Raises ExpressionError unless the result is exactly true or false."""
        try:
            result = self._execute(dict(variables))
        except KeyError as error:
            raise ExpressionError("it names a field that is missing", str(error.args[0])) from None
        except Exception:  # The library raises a different built-in type for each kind of fault.
            raise ExpressionError("it does not fit the names or types of the values") from None
        if not isinstance(result, bool):
            raise ExpressionError("its result is neither true nor false")
        return result


@lru_cache(maxsize=1_024)
def compile_expression(text: str, field: str | None = None) -> Expression:
    import cel

    if len(text) > MAX_CHARACTERS:
        detail = f"A condition can have at most {MAX_CHARACTERS:,} characters. Shorten it."
        raise Refusal("invalid", detail, field=field)
    try:
        return Expression(cel.compile(text).execute)
    except ValueError:
        detail = 'This condition cannot be read. Write it in CEL, like answer.status == "error".'
        raise Refusal("invalid", detail, field=field) from None
