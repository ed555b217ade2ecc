"""The rules of a tool, shared by the admin, REST and imports. Each refusal names its field."""

import re
from collections.abc import Mapping
from urllib.parse import unquote_plus

from konektor.services.errors import Refusal, at_field, invalid
from konektor.services.executor import templates
from konektor.services.executor.building import NOT_IN_HEADERS, QUERY_METHODS, unplaced
from konektor.services.executor.code.checks import check_code
from konektor.services.executor.definition import Auth, Mcp, ToolDefinition
from konektor.services.executor.expressions import compile_expression
from konektor.services.executor.graphql_documents import read_operation
from konektor.services.executor.parts import steps_of
from konektor.services.executor.secrets import secret_pairs, slot_of
from konektor.services.executor.tool import PreparedTool, may_repeat
from konektor.services.executor.urls import split_url
from konektor.services.executor.values import TOOL_CHANGED
from konektor.services.limits import Limits
from konektor.services.net.egress import Egress

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_RESERVED_HEADERS = re.compile(
    r"host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect"
    r"|proxy-.*"
)
_METHOD_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_SOURCE = re.compile(rf"customer\.{templates.NAME}")
_OAUTH = {"token_url": "token address", "client_id": "client ID"}
_REQUIRED_AUTH = {
    "header": {"name": "name of the header"},
    "query": {"name": "name of the query value"},
    "wsse": {"username": "username"},
    "oauth2": _OAUTH,
    "oauth2_code": _OAUTH | {"authorize_url": "authorization address"},
    "profile": {"profile": "auth profile"},
}
_COUNTS = (  # The limit, the field that it counts, its code, and what it counts in words.
    ("parameters", "parameters", "parameter_limit", "parameters"),
    ("headers", "headers", "header_limit", "extra headers"),
    ("response_parts", "response_parts", "response_part_limit", "parts of the answer"),
    ("description_characters", "description", "description_limit", "characters of description"),
)


def check_buildable(definition: ToolDefinition) -> None:
    """Only that a request can be built from it."""
    if definition.code and definition.mcp and not definition.runs:
        raise invalid("runs", "This tool has both code and an MCP server. Choose which one runs.")
    if definition.kind == "code":
        check_code(definition)
    elif definition.mcp:
        _check_mcp(definition, definition.mcp)
    elif not definition.url:
        raise Refusal("address_refused", "Enter the address of your API.", field="url")
    _check_parameters(definition)
    _check_sendable_headers(definition)
    _check_body(definition)
    used = templates.placed(definition)
    _check_body_secrets(definition, used)
    in_path = PreparedTool(definition).builder.url.path_names
    _check_placeholders(definition, used, in_path)
    for index, part in enumerate(definition.response_parts):
        steps_of(part, f"response_parts.{index}")
    for field in ("failed_when", "unknown_when"):
        if condition := getattr(definition, field):
            compile_expression(condition, field)
    if definition.retries and not may_repeat(definition):
        raise invalid(
            "retries",
            "A retry could make this change twice. Name the API's idempotency header, put "
            "{{call.idempotency_key}} in the request, or set retries to 0.",
        )


def check_definition(definition: ToolDefinition, limits: Limits, egress: Egress) -> None:
    """Everything that saving or testing needs, but for the secrets being there."""
    for limit, field, code, words in _COUNTS:
        count, most = len(getattr(definition, field)), getattr(limits, limit)
        if count > most:
            detail = (
                f"A tool can have {most:,} {words}, and this one has {count:,}. "
                f"Remove some, or ask an owner to raise the limit “{limit}”."
            )
            raise Refusal(code, detail, field=field)
    check_buildable(definition)
    if definition.kind == "code":
        for index, host in enumerate(definition.hosts):
            _check_address(host, egress, f"hosts.{index}")
    else:
        _check_address(definition.url, egress, "mcp.url" if definition.mcp else "url")
    check_sign_in(definition, egress)
    if definition.reads_only and definition.method in ("PUT", "PATCH", "DELETE"):
        raise invalid("reads_only", "PUT, PATCH and DELETE change data. Only a POST can be a read.")


def check_sign_in(definition: ToolDefinition, egress: Egress) -> None:
    """The rules that depend on how a tool signs in, so that a profile must meet them too."""
    check_auth(definition.auth, egress)
    _check_allowed_headers(definition)
    _check_secret_pairs(definition)
    if definition.auth.kind == "wsse" and not definition.soap:
        raise invalid("auth.kind", "WS-Security works only with SOAP. Choose another kind.")
    if definition.auth.kind == "query" and definition.auth.name in _query_names(definition):
        raise invalid("auth.name", "The query already has a value of this name. Remove that one.")


def check_auth(auth: Auth, egress: Egress) -> None:
    for name, words in _REQUIRED_AUTH.get(auth.kind, {}).items():
        if not getattr(auth, name):
            code = "header_refused" if auth.kind == "header" else "invalid"
            raise Refusal(code, f"Enter the {words}.", field=f"auth.{name}")
        if name.endswith("_url"):
            _check_address(getattr(auth, name), egress, f"auth.{name}")
    if auth.kind == "header":
        _check_header_name(auth.name, "auth.name")
        _check_not_reserved(auth.name, "auth.name")
        _check_header_value(auth.value, "auth.value")
    elif auth.kind == "bearer":
        _check_header_value(auth.token, "auth.token")
    elif auth.kind == "basic" and ":" in auth.username:
        raise invalid("auth.username", "A username cannot hold “:”. Enter the password apart.")


def _check_address(url: str, egress: Egress, field: str) -> None:
    with at_field(field):
        egress.check(url)


def _check_mcp(definition: ToolDefinition, mcp: Mcp) -> None:
    if not mcp.url:
        raise Refusal("address_refused", "Enter the address of the MCP server.", field="mcp.url")
    if any(templates.names_in(mcp.url)):
        raise invalid("mcp.url", "An MCP server's address is fixed. Remove the {name} parts.")
    if definition.body or definition.graphql or definition.soap:
        raise invalid("mcp", "An MCP tool sends its arguments. Remove the body, GraphQL or SOAP.")
    if mcp.paused and definition.enabled:
        detail = "Its MCP server has changed this tool. Review the difference to switch it on."
        raise Refusal(TOOL_CHANGED, detail, field="enabled")


def _check_parameters(definition: ToolDefinition) -> None:
    seen = set()
    for index, parameter in enumerate(definition.parameters):
        name, field = parameter.name, f"parameters.{index}"
        if not re.fullmatch(templates.NAME, name) or name == templates.CALL_KEY:
            raise invalid(
                f"{field}.name",
                "Start a parameter's name with a letter, and use up to 64 letters, digits, “_”, "
                "“-” or “.”, like product_code.",
            )
        if name.startswith(templates.SECRET):
            raise invalid(f"{field}.name", "“secret.” starts the names of secrets. Rename this.")
        if name in seen:
            raise invalid(f"{field}.name", f"Two parameters are named “{name}”. Rename one.")
        if parameter.source and not _SOURCE.fullmatch(parameter.source):
            raise invalid(f"{field}.source", "Name a value of the customer, like customer.id.")
        seen.add(name)


def _check_placeholders(
    definition: ToolDefinition, used: Mapping[str, str], in_path: set[str]
) -> None:
    known = {parameter.name for parameter in definition.parameters} | {templates.CALL_KEY}
    for name, field in used.items():
        if name not in known and not name.startswith(templates.SECRET):
            detail = f"{{{name}}} is not a parameter yet. Add a parameter named “{name}”."
            raise Refusal("unknown_placeholder", detail, field=field)
    rest = unplaced(definition)
    fixed = _query_names(definition) if definition.method in QUERY_METHODS else _keys(definition)
    for index, parameter in enumerate(definition.parameters):
        name, field = parameter.name, f"parameters.{index}"
        if name in in_path and not (parameter.required or parameter.source):
            raise invalid(f"{field}.required", f"“{name}” is in the path, so mark it as required.")
        if name in rest and name in fixed:
            detail = f"The request already sets “{name}”. Write {{{name}}} there, or rename this."
            raise invalid(f"{field}.name", detail)
    if definition.graphql:
        variables = read_operation(definition.graphql).variables
        for name in rest:
            if name not in variables:
                raise invalid("graphql.document", f"Declare ${name}, or remove that parameter.")
        for name, needed in variables.items():
            if needed and name not in (*rest, *fixed):
                detail = f"${name} has no value yet. Add a parameter named “{name}”."
                raise Refusal("unknown_placeholder", detail, field="graphql.document")


def _query_names(definition: ToolDefinition) -> set[str]:
    own = split_url(definition.url)[2].split("&")
    names = {unquote_plus(pair.partition("=")[0]) for pair in own}
    return names | {pair.name for pair in definition.query}


def _keys(definition: ToolDefinition) -> set[str]:
    template = definition.body.template if definition.body else None
    return set(template) if isinstance(template, dict) else set()


def _check_body(definition: ToolDefinition) -> None:
    body = definition.body
    if definition.soap and (definition.graphql or body):
        raise invalid("soap", "A SOAP tool has its envelope. Remove the body or the GraphQL.")
    if definition.graphql and body and body.kind != "json":
        raise invalid("body.kind", "A GraphQL tool's body holds its variables. Choose JSON.")
    if not body:
        return
    _check_header_value(body.content_type, "body.content_type")
    is_object = isinstance(body.template, dict | None) and body.kind != "raw"
    if body.kind == "raw" and not isinstance(body.template, str | None):
        raise invalid("body.template", "A raw body is text. Give text, or choose JSON.")
    if not is_object and (body.kind in ("form", "multipart") or definition.graphql):
        raise invalid("body.template", 'Give the fields as an object, like {"sku": "{sku}"}.')
    if not is_object and definition.method not in QUERY_METHODS and (rest := unplaced(definition)):
        detail = f"“{rest[0]}” is used nowhere. Write {{{rest[0]}}} in the body, or remove it."
        raise invalid("body.template", detail)


def _check_body_secrets(definition: ToolDefinition, used: Mapping[str, str]) -> None:
    for name, field in used.items():
        if not name.startswith(templates.SECRET):
            continue
        if not field.startswith(("body.", "soap.")):
            detail = f"{{{{{name}}}}} works only in a body. Here, give the value and tick Secret."
            raise Refusal("unknown_placeholder", detail, field=field)
        if name == templates.SECRET:
            raise invalid(field, "Give the secret a name, like {{secret.password}}.")
    if definition.body_secrets and definition.kind != "http":
        raise invalid("body_secrets", "Code and MCP tools have no secrets in a body. Remove them.")


def _check_sendable_headers(definition: ToolDefinition) -> None:
    for index, header in enumerate(definition.headers):
        _check_header_name(header.name, f"headers.{index}.name")
        _check_header_value(header.value, f"headers.{index}.value")
    if definition.idempotency_header:
        _check_header_name(definition.idempotency_header, "idempotency_header")


def _check_allowed_headers(definition: ToolDefinition) -> None:
    auth = definition.auth
    names = {f"headers.{i}.name": header.name for i, header in enumerate(definition.headers)}
    if definition.idempotency_header:
        names["idempotency_header"] = definition.idempotency_header
    taken = {auth.name.lower()} if auth.kind == "header" else set()
    if auth.kind in ("bearer", "basic", "oauth2", "oauth2_code"):
        taken.add("authorization")
    for field, name in names.items():
        _check_not_reserved(name, field)
        if name.lower() in taken:
            detail = f"{name} is already set, by the authentication or another header. Remove one."
            raise Refusal("header_refused", detail, field=field)
        taken.add(name.lower())
    for index, header in enumerate(definition.headers):
        steers = header.name.lower() in (*_METHOD_OVERRIDES, "content-type")
        if steers and templates.split(header.value).names:
            detail = f"{header.name} decides how the request is read, so give it a fixed value."
            raise Refusal("header_refused", detail, field=f"headers.{index}.value")


def _check_secret_pairs(definition: ToolDefinition) -> None:
    slots = set()
    for field, pair in secret_pairs(definition).items():
        if slot_of(pair) in slots:
            raise invalid(field, f"There are two secrets named “{pair.name}”. Remove one.")
        slots.add(slot_of(pair))


def _check_header_name(name: str, field: str) -> None:
    if not _HEADER_NAME.fullmatch(name):
        detail = "This header name cannot be used. Use letters, digits and “-”, like X-API-Key."
        raise Refusal("header_refused", detail, field=field)


def _check_not_reserved(name: str, field: str) -> None:
    if _RESERVED_HEADERS.fullmatch(name.lower()):
        detail = f"The header {name} belongs to the connection itself. Remove it, or rename it."
        raise Refusal("header_refused", detail, field=field)


def _check_header_value(value: str, field: str) -> None:
    if NOT_IN_HEADERS.search(value):
        detail = "This goes in a header, so it must be one line. Remove the line break."
        raise Refusal("header_refused", detail, field=field)
