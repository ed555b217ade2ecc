"""Tools with every value that a form could be tempted to alter."""

from pathlib import Path

from apps.tools.importers import read_import
from konektor.services.limits import Limits
from tests.support.tools import parameter

WSDL = Path(__file__).parent.parent / "services/executor/soap_fixtures/shop.wsdl"
URL = "https://api.shop.example/things"
SECRET = "s3cret-0123456789-wxyz"
LONG = 123456789012345678901234567890
ENVELOPE = (
    '\n<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">\r\n'
    "<s:Body><Stock><sku>{sku}</sku></Stock></s:Body></s:Envelope>"
)


def odd_tools():
    tools = {
        "nested": {
            "description": 'Two\r\nlines </textarea> & "quotes"',
            "method": "PUT",
            "parameters": [
                parameter("id", "integer", choices=[1, LONG], example=LONG),
                parameter("size", choices=["7", "a, b", " c", "", "[x]"], example=7),
                parameter("rate", "number", choices=[0.5, 2.0], example="1.50", required=False),
                parameter("tags", "array", choices=[1, "1"], schema={"maxItems": LONG}),
                parameter("gift", "boolean", example=False, description="One\nTwo"),
                parameter("who", source="customer.id", sensitive=True, example="a\nb"),
            ],
            "body": {"template": {"z": [{"id": "{id}", "n": LONG, "f": 1.0}, None], "a": {}}},
            "query": [
                {"name": "flag", "value": None, "style": "pipe"},
                {"name": "q", "value": " two\nlines "},
                {"name": "api_key", "value": SECRET},
                {"name": "t", "value": "{tags}", "style": "comma"},
            ],
            "headers": [{"name": "X-Token", "value": SECRET}, {"name": "X-Empty"}],
            "auth": {"kind": "header", "name": "X-API-Key", "value": SECRET},
            "response_parts": ['["a,b"].c', "items[0]"],
            "return_type": "object",
            "output_schema": {"properties": {"id": {"const": LONG}}},
            "failed_when": "answer.ok ==\nfalse",
            "unknown_when": 'answer.state == "?"',
            "mode": "immediate",
            "timeout_ms": 1,
            "retries": 2,
            "retry_delay_ms": 0,
            "retry_strategy": "exponential",
            "idempotency_header": "Idempotency-Key",
            "rate_limit_per_minute": 9,
            "circuit_breaker": {"reset_ms": 5},
        },
        "raw": {
            "method": "POST",
            "body": {"kind": "raw", "template": "\na\r\nb\r", "content_type": "text/csv"},
            "auth": {"kind": "basic", "username": "sk_test_0123456789abcd"},
        },
        "get with a body": {
            "reads_only": True,
            "body": {"template": "text", "list_style": "comma"},
            "auth": {"kind": "query", "name": "key", "value": SECRET},
            "output_schema": {},
        },
        "form": {
            "method": "POST",
            "body": {"kind": "form", "list_style": "repeat"},
            "auth": {
                "kind": "oauth2",
                "token_url": f"{URL}/token",
                "client_id": "me",
                "client_secret": SECRET,
                "client_auth": "body",
                "scopes": ["a,b", "c"],
            },
        },
        "graphql": {
            "graphql": {"document": "query A($n: Int) {\r\n a(n: $n) }", "operation_name": "A"},
            "body": {"template": {"n": 1}},
            "auth": {"kind": "bearer", "token": SECRET},
        },
        "envelope": {
            "soap": {"envelope": ENVELOPE, "action": "urn:stock", "version": "1.2"},
            "parameters": [parameter("sku")],
            "auth": {"kind": "wsse", "username": "me", "password": SECRET},
        },
        "policy": {
            "method": "POST",
            "parameters": [parameter("sum", "money", currency="USD", unit="minor", example=1.5)],
            "rules": [
                {"when": "args.sum < 5.0", "then": "allow"},
                {"when": "args.sum<5 ||\r\n args.sum > 9", "then": "deny"},
                {"when": 'customer.verified_by != "lookup" && today.calls > 1', "then": "deny"},
                {"when": "args.gone == 1", "then": "two_people"},
            ],
            "hidden_parts": ["cost"],
            "sensitive_parts": ['["a,b"]'],
            "environments": ["prod", "dev"],
            "environment_settings": {"staging": {"base_url": "https://s.shop.example"}, "dev": {}},
            "sectors": ["billing"],
            "publisher": "Payments",
            "external_id": "p-1",
        },
        "owned": {
            "parameters": [parameter("who", source="customer.account")],
            "owner_rule": 'answer.data["customer id"] == customer.email',
        },
        "identifying": {
            "parameters": [parameter("mail")],
            "identifies": {"match": "answer.email == args.mail", "values": {"id": "a", "x": "b"}},
        },
        "code": {"code": "\ndef go():\n\treturn '</textarea>'\n", "entry_function": "go"},
        "both": {
            "code": "def run(): pass",
            "hosts": ["api.shop.example"],
            "mcp": {"url": f"{URL}/mcp", "transport": "sse"},
            "runs": "code",
        },
        "wsdl": read_import("wsdl", WSDL.read_text(), Limits()).candidates[0].tool,
    }
    return [tool | {"name": name, "url": URL} for name, tool in tools.items()]
