"""Whether a code tool can run at all. Its source is parsed here, and never executed."""

import ast
import warnings

from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition


def check_code(definition: ToolDefinition) -> None:
    entry = _entry_function(definition)
    accepted = {argument.arg for argument in (*entry.args.args, *entry.args.kwonlyargs)}
    for index, parameter in enumerate(definition.parameters):
        if parameter.name not in accepted and entry.args.kwarg is None:
            detail = f"Line {entry.lineno}: {entry.name}() takes no argument “{parameter.name}”. Add it there."
            raise Refusal("invalid_code", detail, field=f"parameters.{index}.name")
    if not definition.hosts and (
        definition.auth.kind != "none" or definition.mtls_profile or definition.headers
    ):
        detail = "List the host that the authentication and the headers are for."
        raise Refusal("invalid", detail, field="hosts")
    if definition.body or definition.graphql or definition.soap or definition.query:
        raise Refusal(
            "invalid",
            "A code tool makes its own requests. Remove the body and the query.",
            field="code",
        )


def _entry_function(definition: ToolDefinition) -> ast.FunctionDef | ast.AsyncFunctionDef:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(definition.code)
    except SyntaxError as error:
        detail = f"Line {error.lineno}: this is not valid Python ({error.msg})."
        raise Refusal("invalid_code", detail, field="code") from None
    except (RecursionError, MemoryError):
        raise Refusal("invalid_code", "This code is nested too deeply.", field="code") from None
    for node in reversed(module.body):
        if (
            isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            and node.name == definition.entry_function
        ):
            return node
    detail = f"The code has no function called “{definition.entry_function}”. Define it, or name another."
    raise Refusal("invalid_code", detail, field="entry_function")
