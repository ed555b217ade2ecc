"""Whether a code tool can run at all. Its source is parsed here, and never executed."""

import ast
import warnings
from functools import lru_cache

from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition

MODULES = (
    *("asyncio", "base64", "collections", "copy", "csv", "dataclasses", "datetime", "decimal"),
    *("functools", "hashlib", "itertools", "json", "math", "random", "re", "statistics", "time"),
    *("typing", "unicodedata"),
)

Function = ast.FunctionDef | ast.AsyncFunctionDef


def check_code(definition: ToolDefinition) -> None:
    entry = entry_function(definition)
    accepted = {argument.arg for argument in (*entry.args.args, *entry.args.kwonlyargs)}
    for index, parameter in enumerate(definition.parameters):
        if parameter.name not in accepted and entry.args.kwarg is None:
            detail = f"Line {entry.lineno}: add the argument {parameter.name} to {entry.name}()."
            raise Refusal("invalid_code", detail, field=f"parameters.{index}.name")
    for name in _without_defaults(entry.args):
        if name not in {parameter.name for parameter in definition.parameters}:
            detail = f"Line {entry.lineno}: add a parameter named {name}, or give it a default."
            raise Refusal("invalid_code", detail, field="code")
    signs_in = definition.auth.kind != "none" or definition.mtls_profile or definition.headers
    if signs_in and not definition.hosts:
        detail = "List the host that the authentication and the headers are for."
        raise Refusal("invalid", detail, field="hosts")
    moves = any(settings.base_url for settings in definition.environment_settings.values())
    if definition.body or definition.graphql or definition.soap or definition.query or moves:
        detail = "A code tool makes its own requests. Remove its body, query and base addresses."
        raise Refusal("invalid", detail, field="code")


def _without_defaults(arguments: ast.arguments) -> list[str]:
    placed = [*arguments.posonlyargs, *arguments.args]
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    needed = placed[: len(placed) - len(arguments.defaults)]
    return [one.arg for one in needed] + [one.arg for one, default in named if default is None]


def entry_function(definition: ToolDefinition) -> Function:
    name = definition.entry_function
    for node in reversed(_parsed(definition.code).body):
        if isinstance(node, Function) and node.name == name:
            return node
    detail = f"The code has no function called “{name}”. Define it, or name another."
    raise Refusal("invalid_code", detail, field="entry_function")


@lru_cache(maxsize=128)
def check_imports(source: str) -> None:
    """For a clear message. The sandbox itself is what keeps files and sockets out of reach."""
    for node in ast.walk(_parsed(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            named = (
                [node.module or "."]
                if isinstance(node, ast.ImportFrom)
                else [a.name for a in node.names]
            )
            for module in named:
                if module.partition(".")[0] not in (*MODULES, "__future__"):
                    raise Refusal(
                        "code_error",
                        f"Line {node.lineno}: the module {module} is not available. Code reaches "
                        f"the world through call_tool() and http(). "
                        f"It may import {', '.join(MODULES)}.",
                    )


@lru_cache(maxsize=128)
def _parsed(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        detail = f"Line {error.lineno}: this is not valid Python ({error.msg})."
        raise Refusal("invalid_code", detail, field="code") from None
    except (RecursionError, MemoryError):
        raise Refusal("invalid_code", "This code is nested too deeply.", field="code") from None
