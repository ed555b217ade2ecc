"""A tool as staff define it: the one format of the admin, REST, imports and storage."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
Mode = Literal["immediate", "draft_only", "requires_approval"]
Environment = Literal["dev", "staging", "prod"]
ParameterType = Literal["string", "number", "integer", "boolean", "array", "object", "money"]
ReturnType = Literal["object", "array", "string", "number", "boolean"]
Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=128)]
Sector = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=50)
]
Condition = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)


class Parameter(Part):
    name: Name
    type: ParameterType = "string"
    required: bool = False
    description: Trimmed = ""
    choices: list[str | int | float] = []
    example: Any = None
    sensitive: bool = False
    source: Trimmed = Field("", description="Such as `customer.id`. Hides it from the model.")
    json_schema: dict[str, Any] | None = Field(
        None, alias="schema", description="Further JSON Schema: items, properties, bounds."
    )
    currency: Trimmed = Field("", description="For `money`: an ISO 4217 code, such as USD.")
    unit: Literal["major", "minor", "text"] = Field(
        "major", description='For `money`: the API takes 19.99, 1999 or "19.99".'
    )
    decimals: int | None = Field(
        None, ge=0, le=4, description="For `money`, where the API departs from ISO 4217."
    )

    @property
    def json_type(self) -> str:
        return "number" if self.type == "money" else self.type


class Header(Part):
    name: Name
    value: str = ""
    secret: bool = False


class QueryPair(Part):
    name: Name
    value: str | None = Field("", description="Null sends the name alone, with no `=`.")
    secret: bool = False
    style: Literal["repeat", "comma", "space", "pipe", "brackets"] = Field(
        "repeat", description="How a list or an object is written."
    )


class Body(Part):
    kind: Literal["json", "form", "multipart", "raw"] = "json"
    template: Any = Field(
        None, description="Any JSON for `json`, an object for forms, and text for `raw`."
    )
    content_type: Trimmed = ""
    list_style: Literal["indexed", "repeat", "comma"] = Field(
        "indexed", description="In forms: `tags[0]=a`, `tags=a&tags=b` or `tags=a,b`."
    )


class BodySecret(Part):
    name: Name = Field(description="A body or an envelope uses it as `{{secret.NAME}}`.")
    value: Trimmed = ""


class GraphQL(Part):
    document: str
    operation_name: Trimmed = ""


class Soap(Part):
    """Either an operation of a WSDL, or an envelope written by hand."""

    version: Literal["1.1", "1.2"] = "1.1"
    action: Trimmed = ""
    operation: Trimmed = ""
    binding: Trimmed = ""
    wsdl: str = ""
    imports: dict[str, str] = Field({}, description="Documents that the WSDL names, by location.")
    template: dict[str, Any] | None = Field(None, description="The operation's input.")
    header_template: dict[str, Any] | None = None
    envelope: str = ""


class Pin(Part):
    """How an MCP server described one of its tools."""

    name: str
    description: str = ""
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None = None


class Mcp(Part):
    """One tool of an MCP server."""

    url: Trimmed
    transport: Literal["streamable-http", "sse"] = "streamable-http"
    tool: Trimmed = Field("", description="Its name on that server.")
    pinned: Pin | None = Field(None, description="Fetched on saving, and compared on each call.")
    paused: bool = Field(False, description="The server has departed from `pinned`.")

    @property
    def needs_review(self) -> bool:
        return self.paused or self.pinned is None


class Auth(Part):
    kind: Literal[
        "none", "bearer", "header", "query", "basic", "wsse", "oauth2", "oauth2_code", "profile"
    ] = "none"
    token: str = Field(
        "", description="For `bearer`; also for `basic` when an API key is the username."
    )
    name: Trimmed = ""
    value: str = ""
    username: Trimmed = ""
    password: str = ""
    token_url: Trimmed = ""
    authorize_url: Trimmed = ""
    client_id: Trimmed = ""
    client_secret: str = ""
    client_auth: Literal["basic", "body"] = "basic"
    scopes: list[Trimmed] = []
    profile: Trimmed = Field("", description="The name of an auth profile.")


class CircuitBreaker(Part):
    failure_threshold: int = Field(5, ge=1, le=1_000)
    reset_ms: int = Field(60_000, ge=1, le=86_400_000)


class Rule(Part):
    when: Condition = Field(description="CEL over `args`, `customer`, `today` and `record`.")
    then: Literal["allow", "approve", "two_people", "deny"]


class Lookup(Part):
    """The read that fetches the record which a write is about."""

    tool: Name
    arguments: dict[str, str] = Field(
        {}, description="The read's parameter -> the write's. Those of one name need no entry."
    )


class Identification(Part):
    match: Condition = Field(description="CEL over `answer`, one record, and `args`.")
    values: dict[Name, Trimmed] = Field(description="A customer's value -> the record's part.")


class EnvironmentSettings(Part):
    base_url: Trimmed = Field("", description="Replaces the scheme, host and port of `url`.")
    profile: Trimmed = Field("", description="An auth profile, in place of `auth`.")


class ToolDefinition(Part):
    name: Name
    description: Trimmed = ""
    enabled: bool = False
    publisher: Trimmed = Field("", max_length=200)
    external_id: Trimmed = Field("", max_length=200, description="Its id where it came from.")
    method: Method = "GET"
    url: Trimmed = ""
    parameters: list[Parameter] = []
    given_schema: dict[str, Any] | None = Field(
        None, description="The `input_schema` that gave the parameters, kept for exports."
    )
    query: list[QueryPair] = []
    headers: list[Header] = []
    body: Body | None = None
    body_secrets: list[BodySecret] = []
    graphql: GraphQL | None = None
    soap: Soap | None = None
    mcp: Mcp | None = None
    code: str = Field("", max_length=100_000, description="Python source, run in a sandbox.")
    entry_function: Trimmed = Field("run", description="Called with the arguments by name.")
    hosts: list[Trimmed] = Field(
        [], max_length=20, description="Where `code` may send HTTP. Only the first gets `auth`."
    )
    runs: Literal["code", "mcp"] | None = Field(None, description="Which, if it has both.")
    auth: Auth = Field(default_factory=Auth)
    mtls_profile: Trimmed = ""

    response_parts: list[Trimmed] = []
    return_type: ReturnType | None = None
    output_schema: dict[str, Any] | None = None
    failed_when: Trimmed = ""
    unknown_when: Trimmed = ""

    mode: Mode | None = Field(None, description="By default reads run and writes wait.")
    reads_only: bool = False
    rules: list[Rule] = Field([], max_length=50, description="The first that holds wins.")
    owner_rule: Trimmed = Field("", description="CEL over `answer` and `customer`.")
    lookup: Lookup | None = None
    identifies: Identification | None = None
    sensitive_parts: list[Trimmed] = Field([], max_length=50, description="Masked in Activity.")
    hidden_parts: list[Trimmed] = Field([], max_length=50, description="Kept from the model.")

    environments: list[Environment] = Field([], description="Empty means all.")
    environment_settings: dict[Environment, EnvironmentSettings] = {}
    sectors: list[Sector] = Field([], max_length=50, description="Empty means all.")

    timeout_ms: int = Field(10_000, ge=1, le=120_000)
    retries: int = Field(0, ge=0, le=10)
    retry_delay_ms: int = Field(1_000, ge=0, le=60_000)
    retry_strategy: Literal["fixed", "exponential"] = "fixed"
    idempotency_header: Trimmed = ""
    rate_limit_per_minute: int | None = Field(None, ge=1, le=1_000_000)
    circuit_breaker: CircuitBreaker | None = None

    @property
    def kind(self) -> Literal["http", "mcp", "code"]:
        if self.mcp and not (self.code and self.runs == "code"):
            return "mcp"
        return "code" if self.code else "http"

    @property
    def is_write(self) -> bool:
        return not (self.method in ("GET", "HEAD") or self.reads_only)

    @property
    def effective_mode(self) -> Mode:
        return self.mode or ("requires_approval" if self.is_write else "immediate")

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)
