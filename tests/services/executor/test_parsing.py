import pytest

from konektor.services.executor.definition import Auth
from konektor.services.executor.parsing import parse_definition, parse_part
from konektor.services.executor.secrets import (
    auth_slots,
    secret_slots,
    split_auth,
    split_secrets,
    with_secrets,
)
from konektor.services.executor.tool import PreparedTool
from tests.services.executor.making import SHOP, define, refusal

PASTED = {
    "method": " post ",
    "url": f"{SHOP}/x?lang=id&api_key=ab%2Fcd+ef&q={{q}}",
    "auth": {"kind": "bearer", "token": " Bearer tok-123\n"},
    "headers": [{"name": "X-Shop-Token", "value": "hush-hush\n"}, {"name": "Accept", "value": "a"}],
    "parameters": [{"name": "q", "type": "integer", "choices": "1, 2,2"}],
    "response_parts": "data.name, data.stock\n",
    "body": None,
    "timeout_ms": None,
}


def test_a_pasted_tool_is_tidied():
    tool = define(**PASTED)

    assert (tool.method, tool.url, tool.timeout_ms) == ("POST", f"{SHOP}/x?lang=id&q={{q}}", 10_000)
    assert tool.parameters[0].choices == [1, 2]
    assert tool.response_parts == ["data.name", "data.stock"]
    assert split_secrets(tool)[1] == {
        "auth.token": "tok-123",
        "headers.x-shop-token": "hush-hush",
        "query.api_key": "ab/cd+ef",
    }


def test_parsing_twice_changes_nothing_and_an_answer_can_be_posted_back():
    tool = define(**PASTED)
    stored = split_secrets(tool)[0]
    added = {"id": 7, "wire_name": "t", "revision": 2, "circuit": {}, "input_schema": {"type": 1}}

    assert parse_definition(tool.as_json()) == tool
    assert parse_definition(stored.as_json() | added) == stored
    assert "hush" not in str(stored.as_json())
    assert secret_slots(stored) == {
        "auth.token": "auth.token",
        "headers.x-shop-token": "headers.0.value",
        "query.api_key": "query.0.value",
    }


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"name": " "}, "name"),
        ({"method": "s3cret"}, "method"),
        ({"parameters": [{"type": "string"}]}, "parameters.0.name"),
        ({"parameters": ["s3cret"]}, "parameters.0"),
        ({"parameters": [{"name": "a", "choices": [["s3cret"]]}]}, "parameters.0.choices.0"),
        ({"parameters": [{"name": "a", "type": "number", "choices": "x"}]}, "parameters.0.choices"),
        ({"auth": {"kind": "bearer", "token": ["s3cret"]}}, "auth.token"),
        ({"auth": "s3cret"}, "auth"),
        (
            {"headers": [{"name": "X-Key", "value": "s3cret:{a}"}], "parameters": [{"name": "a"}]},
            "headers.0.value",
        ),
        ({"timeout_ms": 120_001}, "timeout_ms"),
        ({"colour": "s3cret"}, "colour"),
        ({"description": "s3cret\0"}, "description"),
        ({"body": {"template": {"a": ["\ud800"]}}}, "body.template.a.0"),
        ({"body": {"template": {"a": float("inf")}}}, "body.template.a"),
        ({"graphql": {"document": "query { s3cret"}}, "graphql.document"),
        ({"graphql": {"document": "query A { a } mutation B { b }"}}, "graphql.document"),
        ({"graphql": {"document": "subscription { a }"}}, "graphql.document"),
        ({"graphql": {"document": "{a" * 5_000}}, "graphql.document"),
        ({"input_schema": {"type": "array"}}, "input_schema"),
        ({"input_schema": {"properties": 5}}, "input_schema"),
        ({"input_schema": {"properties": {"a": {"$ref": "other.json#/a"}}}}, "input_schema"),
        ({"input_schema": {"properties": {"a": {"$ref": "#/nowhere"}}}}, "input_schema"),
    ],
)
def test_bad_input_is_refused_by_field_without_being_echoed(fields, path):
    refused = refusal(define, **fields)

    assert (refused.code, list(refused.fields)) == ("invalid", [path])
    assert "s3cret" not in f"{refused.detail} {refused.fields}"


def test_a_tool_must_be_an_object():
    assert refusal(parse_definition, ["x"]).code == "invalid"


def test_an_input_schema_becomes_parameters():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    schema = {
        "$defs": {"Reason": {"type": "string", "enum": ["late", "broken"]}, "Node": node},
        "properties": {
            "reason": {"allOf": [{"$ref": "#/$defs/Reason"}], "description": "Why"},
            "amount": {"type": ["number", "null"], "minimum": 1},
            "chain": {"$ref": "#/$defs/Node"},
        },
        "required": ["reason"],
    }
    tool = define(input_schema=schema)
    reason, amount, chain = tool.parameters

    assert (reason.choices, reason.required, reason.description) == (
        ["late", "broken"],
        True,
        "Why",
    )
    assert (amount.type, amount.json_schema) == ("number", {"minimum": 1})
    assert chain.json_schema == {"properties": {"next": {}}}
    assert refusal(PreparedTool(tool).check_arguments, {"reason": "late", "amount": 0}).fields


def test_references_that_multiply_are_refused():
    levels = {f"a{n}": {"allOf": [{"$ref": f"#/$defs/a{n + 1}"}] * 9} for n in range(12)}
    schema = {"$defs": levels | {"a12": {}}, "properties": {"x": {"$ref": "#/$defs/a0"}}}

    assert "too large" in refusal(define, input_schema=schema).detail


def test_a_graphql_query_reads_and_a_mutation_never_does():
    document = "# mutation\nquery A { a } mutation B { b }"
    query = define(graphql={"document": document, "operation_name": "A"})
    mutation = define(graphql={"document": document, "operation_name": "B"}, reads_only=True)

    assert (query.method, query.is_write, mutation.is_write) == ("POST", False, True)


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("X-API-Key", "abc", True),
        ("accessToken", "abc", True),
        ("Cookie", "session=abc", True),
        ("X-Auth", "", True),
        ("Authorization", "Bearer {user_token}", False),
        ("Authorization", "Key 9f8e7d6c5b:{user}", True),
        ("Idempotency-Key", "abc", False),
        ("pageToken", "abc", False),
        ("keyword", "abc", False),
        ("author", "abc", False),
    ],
)
def test_credentials_are_recognised_by_name(name, value, secret):
    assert define(headers=[{"name": name, "value": value}]).headers[0].secret is secret


def test_fields_of_another_kind_of_auth_are_dropped():
    typed = {"kind": "basic", "username": "ann", "password": "pw ", "token": "left-over"}
    auth, secrets = split_auth(parse_part(Auth, typed))

    assert (auth, secrets) == (Auth(kind="basic", username="ann"), {"auth.password": "pw"})
    assert with_secrets(auth, secrets).password == "pw"


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        ({"username": "sk_test_123"}, "sk_test_123"),
        ({"username": "any-key:"}, "any-key"),
        ({"token": "any-key"}, "any-key"),
        ({"password": "personal-token"}, ":personal-token"),
    ],
)
def test_a_key_used_as_the_basic_username_is_a_secret(typed, key):
    auth, secrets = split_auth(parse_part(Auth, {"kind": "basic", **typed}))

    assert (auth, secrets) == (Auth(kind="basic"), {"auth.token": key})
    assert auth_slots(auth) == ["auth.token"]


def test_scopes_may_be_one_text():
    assert parse_part(Auth, {"scopes": "read write, admin"}).scopes == ["read", "write", "admin"]
