"""What a GraphQL document does, and what its answer says went wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from konektor.services.errors import Refusal
from konektor.services.executor.definition import GraphQL

_MAX_TOKENS = 20_000
_THROTTLED = ("THROTTLED", "RATE_LIMITED", "RATELIMITED", "TOO_MANY_REQUESTS")


@dataclass(frozen=True, slots=True)
class Operation:
    only_reads: bool
    variables: dict[str, bool]  # By name, whether it must be given.


@lru_cache(maxsize=256)
def read_operation(source: GraphQL) -> Operation:
    import graphql

    try:
        document = graphql.parse(source.document, max_tokens=_MAX_TOKENS)
    except graphql.GraphQLSyntaxError as error:
        if f"{_MAX_TOKENS} tokens" in error.message:
            detail = f"A GraphQL document can have {_MAX_TOKENS:,} words and signs. Shorten it."
            raise _refusal(detail) from None
        line = error.locations[0].line if error.locations else 1
        raise _refusal(f"The GraphQL document has a mistake on line {line}.") from None
    except RecursionError:
        raise _refusal("The GraphQL document is nested too deeply.") from None
    chosen = [
        node
        for node in document.definitions
        if isinstance(node, graphql.OperationDefinitionNode)
        and source.operation_name in ("", node.name and node.name.value)
    ]
    if len(chosen) != 1:
        raise _refusal("Give one query or mutation, or the operation name of one in the document.")
    if chosen[0].operation is graphql.OperationType.SUBSCRIPTION:
        raise _refusal("A subscription cannot be a tool. Use a query or a mutation.")
    variables = {
        node.variable.name.value: isinstance(node.type, graphql.NonNullTypeNode)
        and node.default_value is None
        for node in chosen[0].variable_definitions or ()
    }
    return Operation(chosen[0].operation is graphql.OperationType.QUERY, variables)


def _refusal(detail: str) -> Refusal:
    return Refusal("invalid", detail, field="graphql.document")


def is_throttled(errors: Any) -> bool:
    return isinstance(errors, list) and all(_code(error) in _THROTTLED for error in errors)


def _code(error: Any) -> str:
    match error:
        case {"extensions": {"code": str(code)}} | {"type": str(code)}:
            return code.upper()
    return ""


def user_errors(data: Any) -> Iterator[Any]:
    if isinstance(data, dict):
        for key, value in data.items():
            if value and key.endswith(("userErrors", "UserErrors")):
                yield value
            else:
                yield from user_errors(value)
