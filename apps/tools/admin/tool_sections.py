"""The sections of the tool form, in order. Each is laid out by templates/tools/form/NAME.html.

To add a setting, declare it here and place it in the section's template as `{{ form.NAME }}`,
with `_` for each dot.
"""

from typing import get_args

from apps.tools.admin import tool_fields as kinds
from apps.tools.admin.tool_fields import TICKED, Field, Holder, Rows
from apps.tools.admin.tool_pickers import SOURCES
from apps.tools.admin.tool_policy_sections import IDENTITY, REACH, RULES
from konektor.services.executor.definition import (
    Body,
    BodySecret,
    CircuitBreaker,
    Header,
    Parameter,
    QueryPair,
    ReturnType,
    Soap,
    ToolDefinition,
)

_BODY = "protocol=rest,graphql body.kind=json,form,multipart,raw"
_WSDL = "protocol=soap soap_source=wsdl"
_ENVELOPE = "protocol=soap soap_source=envelope"
_CODE = "protocol=code,both"
_MCP = "protocol=mcp,both"
_MONEY = "type=money"
_OAUTH = "auth.kind=oauth2"
_BREAKER = f"breaker={TICKED}"

# Objects that a definition has only while their condition holds.
OPTIONAL_OBJECTS = {
    "graphql": "protocol=graphql",
    "soap": "protocol=soap",
    "body": _BODY,
    "mcp": _MCP,
    "lookup": "lookup.tool!=",
    "circuit_breaker": _BREAKER,
}
DEFAULTS = ToolDefinition(
    name="-", body=Body(), soap=Soap(), circuit_breaker=CircuitBreaker()
).as_json() | {"name": ""}

_TYPES = {
    "string": "Text",
    "number": "Number",
    "boolean": "Yes/No",
    "integer": "Whole number",
    "money": "Money",
    "array": "List",
    "object": "Object",
}


def _blank(part: type[Parameter | Header | QueryPair | BodySecret]) -> dict[str, object]:
    return part(name="-").model_dump(mode="json", by_alias=True) | {"name": ""}


def _protocol(tool: Holder) -> str:
    if tool.get("code") and tool.get("mcp"):
        return "both"
    return next((name for name in ("code", "mcp", "graphql", "soap") if tool.get(name)), "rest")


def _soap_source(tool: Holder) -> str:
    return "envelope" if (tool.get("soap") or {}).get("envelope", "").strip() else "wsdl"


# fmt: off
_BASICS = (
    Field("name", "Tool name", kinds.TEXT, "Your team sees it on approval cards and in Activity.",
          example="Check stock"),
    Field("description", "Description for the AI", kinds.SENTENCES,
          "The agent picks a tool by this text. Say when it helps and what it gives back.",
          example="Tells how many of a product are left. Use it for questions on availability."),
)

_REQUEST = (
    Field("protocol", "Protocol", kinds.SELECT, derive=_protocol,
          options={"rest": "REST (most APIs)", "graphql": "GraphQL", "soap": "SOAP",
                   "code": "Code (Python)", "mcp": "MCP"},
          rare={"both": "Both code and MCP"}),
    Field("runs", "Which one runs", kinds.SELECT, "The other is kept, and exported.",
          when="protocol=both", options={"": "Choose one", "code": "The code",
                                         "mcp": "The MCP server"}),
    Field("method", "Method", kinds.SELECT, when="protocol=rest",
          options={name: name for name in ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD")}),
    Field("url", "URL", kinds.TEXT,
          "Put a name in braces wherever the agent supplies a value, in the path or the query.",
          example="https://api.yourshop.com/stock/{product_code}",
          when="protocol=rest,graphql,soap"),
    Field("code", "Python code", kinds.PYTHON,
          "It reaches the world only through call_tool(name, arguments) and http(method, url). "
          "Its changes need the same approvals as the agent's.", when=_CODE,
          example='def run(product_code):\n    return call_tool("Check stock", code=product_code)'),
    Field("entry_function", "Entry function", kinds.TEXT,
          "It is called with the parameters, by name.", when=_CODE),
    Field("hosts", "Hosts", kinds.WORDS,
          "Where http() may send. Only the first gets the authentication and the headers.",
          when=_CODE, example="api.yourshop.com"),
    Field("mcp.url", "Address of the MCP server", kinds.TEXT, when=_MCP,
          example="https://mcp.yourshop.com/mcp"),
    Field("mcp.transport", "Transport", kinds.SELECT, when=_MCP, path="mcp.transport",
          derive=lambda tool: (tool.get("mcp") or {}).get("transport", "streamable-http"),
          options={"streamable-http": "Streamable HTTP (usual)", "sse": "SSE (older servers)"}),
    Field("mcp.tool", "The server's tool", kinds.TEXT,
          "Its name on that server. Not needed if the server has only one.", when=_MCP),
    Field("reads_only", "This only reads data, as a search does, so it needs no approval",
          kinds.TICK,
          when="protocol=rest method=POST | protocol=soap,mcp | protocol=both runs=mcp"),
    Field("graphql.document", "GraphQL document", kinds.CODE,
          "It is sent as written. Its $variables are the parameters.", when="protocol=graphql",
          example="query ($sku: String!) { product(sku: $sku) { name stock } }"),
    Field("graphql.operation_name", "Operation name", kinds.TEXT,
          "Only for a document with several operations.", when="protocol=graphql"),
    Field("soap_source", "SOAP request", kinds.SELECT, when="protocol=soap", derive=_soap_source,
          options={"wsdl": "Pick an operation from a WSDL", "envelope": "Write an envelope"}),
    Field("soap.envelope", "Envelope", kinds.CODE,
          "The whole XML, with a {name} for each value that the agent supplies.", when=_ENVELOPE),
    Field("soap.action", "SOAP action", kinds.TEXT, "Left blank, a WSDL's own is used.",
          when="protocol=soap"),
    Field("soap.version", "SOAP version", kinds.SELECT, when=_WSDL,
          options={"1.1": "1.1", "1.2": "1.2"}),
    Field("soap.operation", "Operation in use", kinds.TEXT, when=_WSDL),
    Field("soap.binding", "Binding", kinds.TEXT, when=_WSDL),
    Field("soap.template", "Input of the operation", kinds.JSON,
          "As JSON. Left blank, each parameter fills the input of its own name.", when=_WSDL),
    Field("soap.header_template", "SOAP headers", kinds.JSON, "As JSON.", when=_WSDL),
    Field("soap.wsdl", "Stored WSDL", kinds.CODE, when=_WSDL),
    Field("soap.imports", "Files that the WSDL names", kinds.JSON,
          "As JSON: the text of each file, by its location.", when=_WSDL),
    Field("body.kind", "Body", kinds.SELECT, path="body.kind",
          derive=lambda tool: (tool.get("body") or {}).get("kind", ""),
          when=f"protocol=rest method=POST,PUT,PATCH,DELETE | protocol=graphql | {_BODY}",
          options={"": "Automatic, from the parameters", "json": "JSON", "form": "Form",
                   "multipart": "Multipart form", "raw": "Raw text"}),
    Field("body.template", "Body template", kinds.BODY,
          'Write JSON, for forms too, unless the body is raw text. "{name}" in quotes is replaced '
          "by that parameter and keeps its type; everything else is fixed.",
          when=_BODY, example='{"order": {"sku": "{sku}", "channel": "chat"}}'),
    Field("body.content_type", "Content type", kinds.TEXT, "Left blank, it follows the body.",
          when=_BODY),
    Field("body.list_style", "Lists in the form", kinds.SELECT,
          when="protocol=rest body.kind=form,multipart",
          options={"indexed": "tags[0]=a&tags[1]=b", "repeat": "tags=a&tags=b",
                   "comma": "tags=a,b"}),
    Rows("body_secrets", "secret", blank=_blank(BodySecret), fields=(
        Field("name", "Name of the secret", kinds.TEXT, example="password"),
        Field("value", "Secret value", kinds.SECRET),
    )),
    Rows("query", "query value", blank=_blank(QueryPair), fields=(
        Field("name", "Query name", kinds.TEXT, example="currency"),
        Field("bare", "Send the name alone", kinds.NULL_IF_TICKED, path="value",
              derive=lambda pair: TICKED if pair.get("value", "") is None else ""),
        Field("value", "Value", kinds.TEXT, when="bare=", example="EUR, or {currency}"),
        Field("secret", "Secret", kinds.TICK, when="bare="),
        Field("style", "Lists are written", kinds.SELECT, when="bare= secret=",
              options={"repeat": "a=1&a=2", "comma": "a=1,2", "space": "a=1 2", "pipe": "a=1|2",
                       "brackets": "a[]=1&a[]=2"}),
    )),
)

_PARAMETERS = (
    Rows("parameters", "parameter", blank=_blank(Parameter) | {"required": True}, fields=(
        Field("name", "Name", kinds.TEXT, example="product_code"),
        Field("type", "Type", kinds.SELECT, options=_TYPES),
        Field("required", "Required", kinds.TICK),
        Field("description", "Explanation for the AI", kinds.SENTENCES,
              example="The code on the label, such as KS-BLK-M"),
        Field("choices", "Fixed choices", kinds.CHOICES, "Only if the value must come from a list.",
              when="type=string,number,integer,array", example="regular, express"),
        Field("example", "Example", kinds.EXAMPLE, "The test starts with it."),
        Field("currency", "Currency", kinds.TEXT, "Its three-letter code.", when=_MONEY,
              example="USD"),
        Field("unit", "Your API takes 19.99 as", kinds.SELECT,
              "The agent, cards and rules always use 19.99.", when=_MONEY,
              options={"major": "19.99, a number", "minor": "1999, in cents",
                       "text": '"19.99", in quotes'}),
        Field("decimals", "Decimals", kinds.NUMBER, "Left blank, it follows the currency.",
              when=_MONEY),
        Field("filled_by", "Filled in with", kinds.SELECT,
              "The agent can neither see nor choose a verified customer's value.", also="source",
              options={"": "What the agent says", **SOURCES,
                       "other": "Another value of the customer"}),
        Field("source", "Taken from the customer", kinds.TEXT, when="filled_by=other",
              example="customer.account_id"),
        Field("sensitive", "Sensitive, like a card number", kinds.TICK),
        Field("schema", "JSON Schema", kinds.JSON, "Bounds, or the shape of a list or an object."),
    )),
)

_AUTHENTICATION = (
    Field("auth.kind", "Authentication", kinds.SELECT, options={
        "none": "None", "bearer": "Bearer token", "header": "Header", "basic": "Basic",
        "query": "Query key", "oauth2": "OAuth 2 client credentials",
        "wsse": "WS-Security (SOAP)", "profile": "Stored auth profile"}),
    Field("auth.token", "Token", kinds.SECRET, when="auth.kind=bearer"),
    Field("auth.name", "Header name", kinds.TEXT, when="auth.kind=header", example="X-API-Key"),
    Field("auth.value", "Header value", kinds.SECRET, when="auth.kind=header"),
    Field("auth.query_name", "Name in the query", kinds.TEXT, when="auth.kind=query",
          path="auth.name", example="api_key"),
    Field("auth.query_value", "Key", kinds.SECRET, when="auth.kind=query", path="auth.value"),
    Field("auth.username", "Username", kinds.TEXT, when="auth.kind=basic,wsse"),
    Field("auth.password", "Password", kinds.SECRET, when="auth.kind=basic,wsse",
          also="auth.token"),
    Field("auth.token_url", "Token URL", kinds.TEXT, when=_OAUTH,
          example="https://api.yourshop.com/oauth/token"),
    Field("auth.client_id", "Client ID", kinds.TEXT, when=_OAUTH),
    Field("auth.client_secret", "Client secret", kinds.SECRET, when=_OAUTH),
    Field("auth.scopes", "Scopes", kinds.LIST, when=_OAUTH, example="orders.read"),
    Field("auth.client_auth", "Send the client secret", kinds.SELECT, when=_OAUTH,
          options={"basic": "In a Basic header", "body": "In the body"}),
    Field("auth.profile", "Auth profile", kinds.SELECT, when="auth.kind=profile",
          options={"": "Choose a profile"}),
    Rows("headers", "header", blank=_blank(Header), fields=(
        Field("name", "Name of the header", kinds.TEXT, example="Accept-Language"),
        Field("value", "Value", kinds.TEXT, example="en, or {language}"),
        Field("secret", "Secret", kinds.TICK),
    )),
)

_ANSWER = (
    Field("response_parts", "Parts of the answer for the AI", kinds.LIST,
          "The agent gets only these; left blank, it gets everything. After a test you can click "
          "them instead of typing.", example="data.name, data.stock"),
    Field("hidden_parts", "Parts hidden from the AI", kinds.LIST,
          "They are removed from the answer before the agent reads it.", example="data.cost"),
    Field("sensitive_parts", "Sensitive parts", kinds.LIST,
          "The agent reads them, but Activity, logs, exports and webhooks show ••••.",
          example="data.address"),
)

_ADVANCED = (
    Field("timeout_ms", "Timeout (ms)", kinds.NUMBER, "1,000 ms is one second."),
    Field("rate_limit_per_minute", "Rate limit a minute", kinds.NUMBER, "Blank is no limit."),
    Field("mtls_profile", "mTLS profile", kinds.SELECT, "If the API asks for a certificate.",
          options={"": "None"}),
    Field("retries", "Retries", kinds.NUMBER),
    Field("retry_delay_ms", "Retry delay (ms)", kinds.NUMBER),
    Field("retry_strategy", "Retry strategy", kinds.SELECT,
          options={"fixed": "The same delay", "exponential": "Longer each time"}),
    Field("idempotency_header", "Idempotency header", kinds.TEXT,
          "The header by which your API knows a repeated request. It makes retrying a change safe.",
          example="Idempotency-Key"),
    Field("breaker", "Circuit breaker: rest this tool while your system keeps failing", kinds.TICK,
          derive=lambda tool: TICKED if tool.get("circuit_breaker") else ""),
    Field("circuit_breaker.failure_threshold", "Failure threshold", kinds.NUMBER,
          "Failures in a row before it rests.", when=_BREAKER),
    Field("circuit_breaker.reset_ms", "Reset time (ms)", kinds.NUMBER,
          "How long it rests before one call may try.", when=_BREAKER),
    Field("failed_when", "Failed when", kinds.TEXT,
          "A CEL condition, for an API that reports errors with status 200.",
          example='answer.status == "error"'),
    Field("unknown_when", "Unknown when", kinds.TEXT,
          "A CEL condition under which a person must check what happened.",
          example='answer.status == "pending"'),
    Field("return_type", "Return type", kinds.SELECT,
          "The agent is told to expect it, and an answer of another type is pointed out.",
          options={"": "Whatever the API gives"}
                  | {name: _TYPES[name] for name in get_args(ReturnType)}),
    Field("output_schema", "Output schema", kinds.JSON,
          "A JSON Schema. An answer that differs is pointed out in the test and in Activity."),
)
# fmt: on

SECTIONS: dict[str, tuple[Field | Rows, ...]] = {
    "basics": _BASICS,
    "request": _REQUEST,
    "parameters": _PARAMETERS,
    "authentication": _AUTHENTICATION,
    "answer": _ANSWER,
    "rules": RULES,
    "identity": IDENTITY,
    "reach": REACH,
    "advanced": _ADVANCED,
    "test": (),
    "save": (Field("enabled", "On: the agent may use it", kinds.TICK),),
}
ITEMS = [item for section in SECTIONS.values() for item in section]
FIELDS = [item for item in ITEMS if isinstance(item, Field)]
ROWS = [item for item in ITEMS if isinstance(item, Rows)]
