import json

import pytest
import yaml

from apps.tools.importers import read_import
from apps.tools.importers.results import Choice
from konektor.services.errors import Refusal
from konektor.services.limits import Limits
from tests.tools.importers.previews import preview

PARCELS = """\
openapi: 3.0.3
servers: [{url: "https://{region}.shop.example/v1", variables: {region: {default: eu}}}]
security: [{key: []}]
paths:
  /parcels/{code}:
    parameters: [{$ref: "#/components/parameters/Code"}]
    get: {operationId: getParcel}
    delete:
      requestBody:
        content:
          application/json:
            schema:
              properties:
                id: {type: string, readOnly: true}
                reason: {allOf: [{$ref: "#/components/schemas/Reason"}]}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
  parameters:
    Code: {name: code, in: path, required: true, schema: {type: string}}
  schemas:
    Reason: {type: string, enum: [late, NO, 2024-01-31]}
"""
TEXT = {"type": "string"}


def read(document, **options):
    text = document if isinstance(document, str) else json.dumps(document)
    return read_import("openapi", text, Limits(), **options)


def api(operation, **more):
    servers = [{"url": "https://shop.example"}]
    return {"openapi": "3.1.0", "servers": servers, "paths": {"/x": {"post": operation}}} | more


def taking(schema, media_type="application/json"):
    return {"requestBody": {"content": {media_type: {"schema": schema}}}}


def offer(document, **options):
    (candidate,) = read(document, **options).candidates
    return candidate


def test_parameters_of_a_path_reach_each_of_its_operations():
    tools = [candidate.tool for candidate in read(PARCELS).candidates]

    assert [tool["name"] for tool in tools] == ["Get parcel", "Delete parcels code"]
    for tool in tools:
        assert tool["url"] == "https://eu.shop.example/v1/parcels/{code}"
        assert [each["name"] for each in tool["parameters"] if each["required"]] == ["code"]
        assert (tool["auth"]["name"], tool["enabled"]) == ("X-Key", False)


def test_choices_behind_all_of_reach_the_body():
    tool = read(PARCELS).candidates[1].tool

    assert [each["choices"] for each in tool["parameters"]] == [[], ["late", "NO", "2024-01-31"]]
    assert preview(tool, {"code": "7", "reason": "NO"})["body"] == '{"reason":"NO"}'


def test_a_bom_and_crlf_change_nothing():
    saved = read("\ufeff" + PARCELS.replace("\n", "\r\n"))

    assert [c.tool for c in saved.candidates] == [c.tool for c in read(PARCELS).candidates]


def test_merged_settings_give_way_to_a_mappings_own_and_to_earlier_ones():
    shared = "x-a: &a {operationId: first, description: A}\nx-b: &b {description: B}\n"
    merging = PARCELS.replace("operationId: getParcel", "operationId: own, <<: [*a, *b]")

    tool = read(shared + merging).candidates[0].tool

    assert (tool["name"], tool["description"]) == ("Own", "A")


def alias_bomb():
    return "a0: &a0 [x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(PARCELS.replace("\n    get", "\n\tget"), "line 7.*tabs", id="tab"),
        pytest.param('{"openapi": "3.0.0",\n"paths": }', "line 2", id="json"),
        pytest.param(alias_bomb(), "aliases repeat", id="bomb"),
        pytest.param("a: &a [*a]", "line 1", id="alias cycle"),
        pytest.param("a: " + "[" * 99 + "]" * 99, "64 levels", id="deep"),
        pytest.param("a: " + "[" * 2_000, "64 levels", id="deep and never closed"),
        pytest.param("a: " + "[" * 2_000_000, "64 levels", id="deep and long"),
        pytest.param("- a\n" * 1_000_000 + "]", "1,000,000 names and values", id="dense"),
        pytest.param("<html></html>", "not an OpenAPI", id="page"),
        pytest.param(" " * (20 * 2**20 + 1), "20 MB", id="large"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        (taking({"$ref": "https://shop.example/order.json"}), "another file or address"),
        (taking({"properties": {"a": {"$ref": "order.yaml#/A"}}}), "another file or address"),
        (taking({"type": "string", "format": "binary"}, "image/png"), "file"),
        ({"parameters": [{"$ref": "#/nowhere"}]}, "not in the file"),
    ],
)
def test_an_unusable_operation_is_skipped_alone(operation, reason):
    imported = read(api({}, paths={"/x": {"post": operation, "get": {}}}))

    assert [each.operation for each in imported.candidates] == ["GET /x"]
    assert [(s.operation, reason in s.reason) for s in imported.skipped] == [("POST /x", True)]


def test_too_many_inputs_keep_the_required_and_point_out_the_amount():
    fields = {f"extra{n}": TEXT for n in range(9)} | {"order": TEXT, "amount": {"type": "integer"}}
    schema = {"properties": fields, "required": ["order"]}
    candidate = offer(api(taking(schema) | {"description": "Refunds. " * 99}))
    ticked = candidate.build({"amount": Choice("agent")}).as_json()

    assert [each["name"] for each in candidate.tool["parameters"]] == ["order"]
    assert [each.name for each in candidate.inputs if each.warning] == ["amount"]
    assert "The description was shortened to 500 characters." in candidate.notes
    assert preview(ticked, {"order": "A", "amount": 5})["body"] == '{"order":"A","amount":5}'
    with pytest.raises(Refusal, match="required"):
        candidate.build({"order": Choice("omitted")})


def test_cycles_and_alternatives_admit_real_values():
    part = {"$ref": "#/$defs/Part"}
    options = [{"properties": {name: TEXT}, "required": [name]} for name in ("card", "iban")]
    schema = {"properties": {"part": part, "pay": {"oneOf": options}}}
    definitions = {"Part": {"properties": {"parts": {"type": ["array", "null"], "items": part}}}}
    tool = offer(api(taking(schema), **{"$defs": definitions})).tool
    arguments = {"part": {"parts": [{"parts": []}]}, "pay": {"iban": "NL1"}}

    assert json.loads(preview(tool, arguments)["body"]) == arguments


@pytest.mark.parametrize(
    ("style", "value", "query"),
    [
        ({}, ["a", "b"], "f=a&f=b"),
        ({"explode": False}, ["a", "b"], "f=a,b"),
        ({"style": "pipeDelimited"}, ["a", "b"], "f=a%7Cb"),
        ({"style": "deepObject"}, {"k": "a"}, "f%5Bk%5D=a"),
    ],
)
def test_query_styles(style, value, query):
    schema = {"type": "array" if isinstance(value, list) else "object"}
    tool = offer(api({"parameters": [{"name": "f", "in": "query", "schema": schema} | style]})).tool

    assert preview(tool, {"f": value})["url"] == f"https://shop.example/x?{query}"


def test_swagger_forms_and_oauth():
    field = {"name": "sku", "in": "formData", "type": "string", "required": True}
    oauth = {"type": "oauth2", "flow": "application", "tokenUrl": "/token"}
    document = {"swagger": 2.0, "host": "shop.example", "basePath": "/v2"}
    document |= {"paths": {"/x": {"post": {"parameters": [field]}}}}
    tool = offer(yaml.safe_dump(document | {"securityDefinitions": {"o": oauth}})).tool
    shown = preview(tool, {"sku": "A 1"})

    assert (shown["url"], shown["body"]) == ("https://shop.example/v2/x", "sku=A+1")
    assert tool["auth"]["token_url"] == "https://shop.example/token"


def test_a_relative_server_is_resolved_or_noted():
    document = api({}, servers=[{"url": "/v3"}])
    pasted, fetched = (
        offer(document),
        offer(document, source_url="https://shop.example/docs/a.json"),
    )

    assert (pasted.tool["url"], len(pasted.notes)) == ("https://api.example.com/v3/x", 1)
    assert (fetched.tool["url"], fetched.notes) == ("https://shop.example/v3/x", [])


def test_a_parameters_place_is_read_in_any_capitals_and_an_unknown_one_is_named():
    candidate = offer(api({"parameters": [{"name": "q", "in": "Query "}, {"name": "lost"}]}))

    assert [each["name"] for each in candidate.tool["parameters"]] == ["q"]
    assert "“lost” is left out" in candidate.notes[-1]
