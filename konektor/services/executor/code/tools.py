"""A code tool, and each HTTP request that it makes, as tools that take the usual path."""

import hashlib
from collections.abc import Mapping
from typing import Any

import httpx

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor import templates
from konektor.services.executor.building import RequestBuilder, overlaid
from konektor.services.executor.checks import check_definition
from konektor.services.executor.definition import Auth, Header, Parameter, ToolDefinition
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, FrozenRequest
from konektor.services.limits import Limits
from konektor.services.net.client import Answer, NetError, Network
from konektor.services.net.egress import Egress, host_and_port, origin_of, parse_url

READS, WRITES = ["GET", "HEAD"], ["POST", "PUT", "PATCH", "DELETE"]
_MOST_HEADERS = 20


def prepare(definition: ToolDefinition) -> PreparedTool:
    return _CodeTool(definition) if definition.kind == "code" else PreparedTool(definition)


def code_digest(definition: ToolDefinition) -> str:
    program = [definition.code, definition.entry_function, definition.hosts]
    return hashlib.sha256(jsontext.dump_bytes(program)).hexdigest()


def http_arguments(
    method: str,
    url: str,
    *,
    params: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
    json: Any = None,
    body: str | None = None,
) -> dict[str, Any]:
    """The code's `http(...)`, as the arguments of a request tool."""
    if params:
        url = str(parse_url(url).copy_merge_params(params))
    if json is not None:
        body = jsontext.dumps(json)
        typed = overlaid([("Content-Type", "application/json")], list((headers or {}).items()))
        headers = dict(typed)
    given = {"method": method.upper(), "url": url, "headers": headers or None, "body": body}
    return {name: value for name, value in given.items() if value is not None}


def request_tool(code: ToolDefinition, arguments: Mapping[str, Any]) -> PreparedTool:
    """The tool for one `http(...)`. Only a request to the code's first host is signed."""
    origin = origin_of(str(arguments.get("url")))
    if origin not in code.hosts:
        raise _unlisted(origin)
    is_read = arguments.get("method") in READS
    signed = {"auth", "mtls_profile", "headers"} if origin == code.hosts[0] else set()
    kept = {"name", "enabled", "hosts", "sectors", "environments", "timeout_ms", *signed}
    definition = ToolDefinition(
        **{name: getattr(code, name) for name in kept},
        method="GET" if is_read else "POST",
        url=origin,
        parameters=[
            Parameter(name="method", required=True, choices=list(READS if is_read else WRITES)),
            Parameter(name="url", required=True),
            Parameter(
                name="headers",
                type="object",
                json_schema={"additionalProperties": {"type": "string"}},
            ),
            Parameter(name="body"),
        ],
    )
    tool = PreparedTool(definition)
    tool.builder = _WholeRequest(definition)
    return tool


class Fenced(Network):
    """Lets not even a redirect leave the listed hosts."""

    def __init__(self, network: Network, hosts: list[str]) -> None:
        super().__init__(network.egress)
        self._network, self._hosts = network, hosts

    async def send(self, method: str, url: str, **options: Any) -> Answer:
        if (origin := origin_of(url)) not in self._hosts:
            refusal = _unlisted(origin)
            raise NetError(refusal.code, refusal.detail, sent=False)
        return await self._network.send(method, url, **options)


class _CodeTool(PreparedTool):
    def __init__(self, definition: ToolDefinition) -> None:
        super().__init__(definition)
        self.builder = _Invocation(definition)

    def show(self, request: FrozenRequest, auth: Auth | None = None) -> dict[str, Any]:
        return {"method": request.method, "url": request.url, "headers": {}, "body": request.body}


class _Invocation(RequestBuilder):
    def build(self, values: Mapping[str, Any], call: CallIdentity) -> FrozenRequest:
        definition = self._definition
        what = f"{definition.entry_function}() of version {code_digest(definition)[:16]}"
        return FrozenRequest("RUN", what, [], jsontext.dumps(values))


class _WholeRequest(RequestBuilder):
    def build(self, values: Mapping[str, Any], call: CallIdentity) -> FrozenRequest:
        url = parse_url(values["url"]).copy_with(fragment=None)
        if (origin := origin_of(url)) != self._definition.url:
            raise _unlisted(origin)
        given = list(values.get("headers", {}).items())
        _check_headers(given, url)
        fixed = [(header.name, templates.literal(header.value)) for header in self._headers]
        return FrozenRequest(values["method"], str(url), overlaid(given, fixed), values.get("body"))


def _check_headers(headers: list[tuple[str, str]], url: httpx.URL) -> None:
    """By the rules for any tool's headers. A value may come from the model, so none may steer."""
    for name, _ in headers:
        if "method" in name.lower() or not name.strip() or len(name) > 128:
            raise Refusal("header_refused", f"Code cannot set the header “{name[:128]}”.")
    fixed = [Header(name=name, value=templates.escape(value)) for name, value in headers]
    stand_in = ToolDefinition(name="request", url=origin_of(url), headers=fixed)
    check_definition(stand_in, Limits(headers=_MOST_HEADERS), Egress({host_and_port(url)}))


def _unlisted(origin: str) -> Refusal:
    return Refusal("address_refused", f"{origin} is not among this tool's hosts. Add it there.")
