import pytest

from konektor.services.executor.checks import check_buildable, check_definition
from konektor.services.limits import Limits
from konektor.services.net.egress import Egress
from tests.services.executor.making import SHOP, define, refusal, texts

A = texts("a", required=True)
POST = {"method": "POST"}
OAUTH = {"kind": "oauth2", "client_id": "id", "token_url": f"{SHOP}/token"}


def header(name, value="x"):
    return {"headers": [{"name": name, "value": value}]}


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"url": ""}, "address_refused", "url"),
        ({"url": "https://{a}.shop.example/", "parameters": A}, "placeholder_in_host", "url"),
        ({"url": SHOP + "{a}", "parameters": A}, "placeholder_in_host", "url"),
        ({"url": SHOP + ":{{input.a}}/", "parameters": A}, "placeholder_in_host", "url"),
        ({"url": "{a}/x", "parameters": A}, "placeholder_in_host", "url"),
        ({"url": SHOP + "/{b}", "parameters": A}, "unknown_placeholder", "url"),
        (header("X-Who", "{{customer.id}}"), "unknown_placeholder", "headers.0.value"),
        ({"url": SHOP + "/{a}", "parameters": texts("a")}, "invalid", "parameters.0.required"),
        ({"parameters": texts("a", "a")}, "invalid", "parameters.1.name"),
        ({"parameters": texts("product code")}, "invalid", "parameters.0.name"),
        ({"parameters": [{"name": "a", "source": "id"}]}, "invalid", "parameters.0.source"),
        (
            {"parameters": [{"name": "a", "schema": {"pattern": "(?=a)"}}]},
            "invalid",
            "parameters.0.schema",
        ),
        ({"output_schema": {"$ref": "other.json"}}, "invalid", "output_schema"),
        (header("X Y"), "header_refused", "headers.0.name"),
        (header("X", "a\r\nB: c"), "header_refused", "headers.0.value"),
        ({"failed_when": "answer.ok =="}, "invalid", "failed_when"),
        ({"response_parts": ["data..name"]}, "invalid", "response_parts.0"),
        ({**POST, "retries": 1}, "invalid", "retries"),
        ({"url": SHOP + "/?a=1", "parameters": A}, "invalid", "parameters.0.name"),
        ({**POST, "body": {"template": {"a": 1}}, "parameters": A}, "invalid", "parameters.0.name"),
        ({**POST, "body": {"template": [1]}, "parameters": A}, "invalid", "body.template"),
        ({**POST, "body": {"kind": "form", "template": "a=1"}}, "invalid", "body.template"),
        ({**POST, "body": {"kind": "raw", "template": {}}}, "invalid", "body.template"),
        ({"graphql": {"document": "{ x }"}, "parameters": A}, "invalid", "graphql.document"),
        (
            {"graphql": {"document": "query($id: ID!) { x(id: $id) }"}},
            "unknown_placeholder",
            "graphql.document",
        ),
    ],
)
def test_a_tool_whose_request_cannot_be_built(fields, code, field):
    refused = refusal(check_buildable, define(**fields))

    assert (refused.code, list(refused.fields)) == (code, [field])


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"url": "http://api.shop.example/"}, "address_refused", "url"),
        (
            {"auth": OAUTH | {"token_url": "https://localhost/"}},
            "address_refused",
            "auth.token_url",
        ),
        ({"auth": OAUTH | {"kind": "oauth2_code"}}, "invalid", "auth.authorize_url"),
        ({"auth": {"kind": "header"}}, "header_refused", "auth.name"),
        ({"auth": {"kind": "header", "name": "Host"}}, "header_refused", "auth.name"),
        ({"auth": {"kind": "bearer", "token": "a\nb"}}, "header_refused", "auth.token"),
        ({"auth": {"kind": "wsse", "username": "u"}}, "invalid", "auth.kind"),
        ({"auth": {"kind": "query", "name": "a"}, "url": SHOP + "?a=1"}, "invalid", "auth.name"),
        (header("host"), "header_refused", "headers.0.name"),
        (header("Proxy-Connection"), "header_refused", "headers.0.name"),
        (header("Authorization") | {"auth": OAUTH}, "header_refused", "headers.0.name"),
        (header("K") | {"idempotency_header": "k"}, "header_refused", "idempotency_header"),
        (
            header("X-HTTP-Method-Override", "{a}") | {"parameters": A},
            "header_refused",
            "headers.0.value",
        ),
        ({"method": "DELETE", "reads_only": True}, "invalid", "reads_only"),
        ({"parameters": texts(*"abcdefghi")}, "parameter_limit", "parameters"),
        ({"headers": [{"name": name} for name in "abcdef"]}, "header_limit", "headers"),
        (
            {"response_parts": [f"a{n}" for n in range(21)]},
            "response_part_limit",
            "response_parts",
        ),
        ({"description": "x" * 501}, "description_limit", "description"),
    ],
)
def test_a_tool_that_can_be_previewed_but_not_saved(fields, code, field):
    check_buildable(define(**fields))
    refused = refusal(check_definition, define(**fields), Limits(), Egress())

    assert (refused.code, list(refused.fields)) == (code, [field])


def test_fixed_values_count_toward_no_limit_and_a_refusal_names_its_limit():
    tool = define(
        **POST,
        parameters=texts(*"abcdefgh"),
        query=[{"name": f"q{n}", "value": "1"} for n in range(30)],
        body={"template": {f"f{n}": n for n in range(30)}},
    )
    check_definition(tool, Limits(), Egress())

    assert "“parameters”" in refusal(check_definition, tool, Limits(parameters=7), Egress()).detail
