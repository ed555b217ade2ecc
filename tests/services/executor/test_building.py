import email
import email.policy
import json
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from konektor.services.errors import Refusal
from konektor.services.executor.definition import Auth
from konektor.services.executor.templates import escape, fill, placeholders
from tests.services.executor.making import CALL, SHOP, define, prepare, preview, refusal, texts

AWKWARD = '27" screen\nC:\\new {v} {{customer.id}} &=<]]>\r'
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
fragments = st.sampled_from([*"{}\"'\\/.%&=#?<>+ \n", "{v}", "{{brace}}", "input.", "v", "%2e"])
characters = st.characters(exclude_categories=["Cs", "Cc", "Cn"])
any_text = st.lists(fragments | characters, max_size=12).map("".join)


def body_of(value, **body):
    return preview({"v": value}, method="POST", parameters=texts("v"), body=body)["body"]


@seeded
@given(any_text)
@example(AWKWARD)
def test_every_body_decodes_to_the_exact_value(value):
    raw_json = {"content_type": "application/json", "template": '{"a": "\\"{v}", "b": {v}}'}
    raw_xml = {"content_type": "text/xml", "template": "<a b='{v}'>{v}<c><![CDATA[{v}]]></c></a>"}
    raw_form = {"content_type": "application/x-www-form-urlencoded", "template": "a={v}"}
    root = ElementTree.fromstring(body_of(value, kind="raw", **raw_xml))

    assert json.loads(body_of(value, template={"a": ["{v}"]})) == {"a": [value]}
    assert json.loads(body_of(value, kind="raw", **raw_json)) == {"a": f'"{value}', "b": value}
    assert (root.get("b"), root.text or "", root[0].text or "") == (value, value, value)
    assert parse_qsl(body_of(value, kind="form"), keep_blank_values=True) == [("v", value)]
    assert parse_qsl(body_of(value, kind="raw", **raw_form), True) == [("a", value)]


@seeded
@given(any_text, any_text)
@example("INV/26#4?x", "&admin=1")
def test_a_value_never_changes_the_shape_of_the_url(in_path, in_query):
    tool = prepare(url=SHOP + "/orders/{p}/lines?x=1", parameters=texts("p", "q", required=True))
    try:
        frozen = tool.freeze({"p": in_path, "q": in_query}, CALL)
    except Refusal:
        assert not in_path or "." in in_path
        return
    url = httpx.URL(frozen.url)
    path, _, query = url.raw_path.decode().partition("?")

    assert (str(url), url.host) == (frozen.url, "api.shop.example")
    assert [unquote(segment) for segment in path.split("/")] == ["", "orders", in_path, "lines"]
    assert parse_qsl(query, keep_blank_values=True) == [("x", "1"), ("q", in_query)]


@seeded
@given(any_text, any_text)
def test_escaped_text_stays_text(before, after):
    template = escape(before) + "-{v}-" + escape(after)

    assert fill(template, {"v": "{v}"}, CALL) == f"{before}-{{v}}-{after}"


def test_multipart_is_whole_and_the_same_each_time():
    fields = {"method": "POST", "parameters": texts("v"), "body": {"kind": "multipart"}}
    shown = preview({"v": AWKWARD}, **fields)
    mail = f"Content-Type: {shown['headers']['Content-Type']}\r\n\r\n{shown['body']}"
    (part,) = email.message_from_string(mail, policy=email.policy.HTTP).iter_parts()

    assert part.get_payload() == AWKWARD
    assert shown == preview({"v": AWKWARD}, **fields)


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "a\\..\\b", "..;"])
def test_a_path_value_cannot_climb(value):
    fields = {"url": SHOP + "/orders/{id}", "parameters": texts("id", required=True)}

    assert refusal(preview, {"id": value}, **fields).code == "wrong_type"


def test_a_header_refuses_a_line_break():
    fields = {"headers": [{"name": "X-Note", "value": "n: {v}"}], "parameters": texts("v")}

    assert preview({"v": "é"}, **fields)["headers"] == {"X-Note": "n: é"}
    assert preview({}, **fields)["headers"] == {}
    assert list(refusal(preview, {"v": AWKWARD}, **fields).fields) == ["v"]


def test_fixed_text_of_the_url_is_kept_where_it_is_valid():
    valid = SHOP + "/a%2fb/(c):d,e/?f[g]=h+i&flag&j=%7e&k=a|b"

    assert preview(url=valid)["url"] == valid
    assert preview(url=SHOP + "/é b?q=5% off#top")["url"] == SHOP + "/%C3%A9%20b?q=5%25%20off"


@pytest.mark.parametrize(
    ("style", "value", "query"),
    [
        ("repeat", ["a,b", "c"], "t=a%2Cb&t=c"),
        ("comma", ["a,b", "c"], "t=a%2Cb,c"),
        ("pipe", [1, 2], "t=1%7C2"),
        ("brackets", [True], "t%5B%5D=true"),
        ("repeat", {"admin": 1e-7}, "t%5Badmin%5D=0.0000001"),
        ("repeat", [[1], [2]], "t%5B0%5D=1&t%5B1%5D=2"),
    ],
)
def test_lists_and_objects_in_the_query(style, value, query):
    parameter = {"name": "v", "type": "array" if isinstance(value, list) else "object"}
    pair = {"name": "t", "value": "{v}", "style": style}

    assert preview({"v": value}, parameters=[parameter], query=[pair])["url"] == f"{SHOP}/x?{query}"


def test_templates_keep_types_and_drop_what_is_absent():
    template = {
        "qty": "{{input.qty}}",
        "label": "{qty} pcs",
        "address": {"city": "{city}"},
        "tags": ["fixed", "{city}"],
        "kept": {"empty": {}, "none": None},
        "{qty}": "{{call.idempotency_key}}",
    }
    shown = preview(
        {"qty": 2, "note": "hi"},
        method="PUT",
        url=SHOP + "/x?city={city}",
        parameters=[{"name": "qty", "type": "integer"}, *texts("city", "note")],
        body={"template": template},
    )

    assert (shown["url"], shown["headers"]) == (SHOP + "/x", {"Content-Type": "application/json"})
    assert json.loads(shown["body"]) == {
        "qty": 2,
        "label": "2 pcs",
        "tags": ["fixed"],
        "kept": {"empty": {}, "none": None},
        "{qty}": "call-1",
        "note": "hi",
    }


@pytest.mark.parametrize(
    ("style", "tags"),
    [("indexed", "t[0]=a&t[1]=b"), ("repeat", "t=a&t=b"), ("comma", "t=a%2Cb")],
)
def test_nested_forms(style, tags):
    template = {"metadata": {"order": "{v}"}, "t": ["a", "b"], "gift": False}
    body = body_of("7", kind="form", template=template, list_style=style)

    assert body == f"metadata[order]=7&{tags}&gift=false"


def test_a_graphql_document_is_never_templated():
    document = "query Q($id: ID!, $first: Int) { order(id: $id) {id} }"
    fields = {"graphql": {"document": document}, "body": {"template": {"first": 5}}}
    shown = preview({"id": "} mutation {"}, parameters=texts("id"), **fields)

    assert placeholders(define(**fields)) == ["id"]
    assert json.loads(shown["body"]) == {
        "query": document,
        "variables": {"first": 5, "id": "} mutation {"},
    }


def test_placeholders_come_in_order():
    tool = define(
        url=SHOP + "/{b}?x={{ input.a }}",
        query=[{"name": "q", "value": "{c}{b}"}],
        headers=[{"name": "H", "value": "{{call.idempotency_key}}{d}{{brace}}no}"}],
        body={"template": {"k": ["{e}"]}},
    )

    assert placeholders(tool) == ["b", "a", "c", "d", "e"]


def test_credentials_are_shown_masked_and_never_frozen():
    tool = prepare(
        url=SHOP + "/x?api_key=hush",
        headers=[{"name": "X-Token", "value": "hush"}],
        auth={"kind": "profile", "profile": "shop"},
    )
    frozen = tool.freeze({}, CALL)
    shown = tool.show(frozen, Auth(kind="basic", username="ann"))

    assert (frozen.url, frozen.headers) == (SHOP + "/x", [])
    assert shown["url"] == SHOP + "/x?api_key=••••"
    assert shown["headers"] == {"X-Token": "••••", "Authorization": "Basic ••••"}


@pytest.mark.parametrize("content_type", ["", "text/plain"])
def test_a_value_adds_no_field_to_json_or_xml_that_is_sent_as_plain_text(content_type):
    value, raw = 'x", "admin": "1</a><admin>1', {"kind": "raw", "content_type": content_type}

    assert json.loads(body_of(value, template='[{"a": "{v}"}]', **raw)) == [{"a": value}]
    assert ElementTree.fromstring(body_of(value, template="<a>{v}</a>", **raw)).text == value
    assert body_of(value, template="{v} said so", **raw) == f"{value} said so"
