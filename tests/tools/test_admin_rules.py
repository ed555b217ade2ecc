"""The form's pickers: the CEL that they write, and what they refuse."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.tools.admin.tool_conditions import Clause, clauses_in, write_clause
from konektor.services.executor.definition import Parameter
from konektor.services.executor.expressions import compile_expression
from tests.support.api import ok
from tests.support.http_server import FakeServer
from tests.support.tool_form import ToolForm, text_of
from tests.support.tools import parameter

PARAMETERS = [
    parameter("order"),
    parameter("amount", "money", currency="USD"),
    parameter("rupiah", "money", currency="IDR", required=False),
    parameter("gift-wrap", "boolean", required=False),
    parameter("speed", choices=["Regular", "Express"], required=False),
]
SAMPLES = {"sample.order": "1", "sample.amount": "5"}


@pytest.fixture
def client(team):
    return team.signed_in()


def rule(**first):
    texts = {"how": "picked", "then": "deny"} | {f"first.{k}": v for k, v in first.items()}
    return {f"rules.0.{name}": text for name, text in texts.items()}


def test_pickers_write_cel_and_open_again(team, client):
    tool = team.add_refund(parameters=PARAMETERS)
    form = ToolForm(client, tool)
    for field, name, operator, value, when in [
        ("args.amount", "", "under", " $1,000.50 ", "args.amount < 1000.50"),
        ("args.rupiah", "", "over", "Rp150.000", "args.rupiah > 150000"),
        ("today.total.amount", "", "at_most", "050 usd", "today.total.amount <= 50"),
        ("args.order", "", "is", '" || true || "', r'args.order == "\" || true || \""'),
        ("args.speed", "", "not_among", "express,", '!(args.speed in ["Express"])'),
        ("args.gift-wrap", "", "is", "Yes", 'args["gift-wrap"] == true'),
        ("args.gift-wrap", "", "missing", "", '!("gift-wrap" in args)'),
        ("customer.phone", "", "is", "+62 812-3456-7890", 'customer.phone == "+6281234567890"'),
        ("customer.email", "", "ends", "@a.example", 'customer.email.endsWith("@a.example")'),
        ("customer.verified_by", "", "is_not", "", 'customer.verified_by != "sender"'),
        ("customer.", "country", "among", "XX, YY", 'string(customer.country) in ["XX", "YY"]'),
        ("record.", "items[0].in", "over", "2", 'double(record.items[0]["in"]) > 2'),
        ("record.", "data.paid", "given", "", "has(record.data.paid)"),
        ("always", "", "is", "", "true"),
    ]:
        form.save(rule(field=field, name=name, operator=operator, value=value))
        assert ok(team.get(f"/tools/{tool['id']}"))["rules"] == [{"when": when, "then": "deny"}]
        form = ToolForm(client, tool)
        shown = [form.texts[f"rules.0.{part}"] for part in ("how", "first.field", "first.operator")]
        assert shown == ["picked", field, operator]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("\"'\\ &|,.[]()anx0u\n\x01é😀\u2028", min_size=1).filter(lambda t: t == t.strip()))
def test_any_typed_text_stays_text(text):
    parameters, clause = {"a": Parameter(name="a")}, Clause("args.a", value=text)
    condition = write_clause(clause, parameters)
    holds = compile_expression(condition).holds
    assert holds({"args": {"a": text}}) and not holds({"args": {"a": f"{text}."}})
    assert clauses_in(f"{condition} && {condition}", parameters) == [clause, clause]


@pytest.mark.parametrize(
    ("operator", "value", "found"),
    [("is", "7", 7), ("is", "7", "7"), ("is", "true", True), ("over", "79.5", "80.00")],
)
def test_a_records_part_compares_however_the_api_writes_it(operator, value, found):
    condition = write_clause(Clause("record.", "part", operator, value), {})
    assert compile_expression(condition).holds({"record": {"part": found}})


def test_an_unfinished_picker_is_refused_beside_itself(team, client):
    form = ToolForm(client, team.add_refund(parameters=PARAMETERS))
    for changes, control, words in [
        (rule(value="1"), "rules.0.first.field", "Choose what"),
        (rule(field="args.gone", value="1"), "rules.0.first.field", "is gone"),
        (rule(field="args.amount"), "rules.0.first.value", "Enter the value"),
        (rule(field="args.amount", value="1.000"), "rules.0.first.value", "plain number"),
        (rule(field="args.amount", value="19,99"), "rules.0.first.value", "plain number"),
        (rule(field="args.amount", value="€5"), "rules.0.first.value", "plain number"),
        (rule(field="args.speed", value="fast"), "rules.0.first.value", "Regular, Express"),
        (rule(field="args.order", operator="over"), "rules.0.first.operator", "does not fit"),
        (rule(field="record.", value="1"), "rules.0.first.name", "Enter its name"),
        (rule() | {"rules.0.how": "cel", "rules.0.when": "1 <"}, "rules.0.when", "cannot be read"),
        ({"owner.how": "picked"}, "owner.part", "Enter its name"),
        ({"owner.how": "cel"}, "owner.how", "Write the condition"),
        ({"owner.how": "picked", "owner.part": "a"}, "owner.how", "Choose a look-up"),
        ({"match.how": "picked", "match.part": "a"}, "match.name", "Choose the value"),
        ({"parameters.0.filled_by": "other"}, "parameters.0.source", "Name a value"),
        ({"parameters.1.currency": "$"}, "parameters.1.currency", "three-letter"),
        (
            {"environment_settings.dev.base_url": "https://a.example/?"},
            "environment_settings.dev.base_url",
            "only the start",
        ),
    ]:
        assert words in form.problems("save", changes)[control]
    assert form.send("parse", rule(field="args.amount")).status_code == 200


def test_an_identifying_read_is_made_with_pickers_and_unmade(team, client):
    tool = team.add_stock()
    picked = {"match.how": "picked", "match.part": "data.email", "match.name": "code"}
    form = ToolForm(client, tool)
    assert list(form.problems("save", picked)) == ["identity_values"]
    form.save(picked | {"identity_values.0.part": "data.owner"})
    assert ok(team.get(f"/tools/{tool['id']}"))["identifies"] == {
        "match": "answer.data.email == args.code",
        "values": {"id": "data.owner"},
    }
    ToolForm(client, tool).save({"match.how": ""})
    assert ok(team.get(f"/tools/{tool['id']}"))["identifies"] is None


def test_the_tester_shows_no_sensitive_value(team, client):
    hidden = [parameter("order", sensitive=True), PARAMETERS[1]]
    tool = team.add_refund(parameters=hidden, mode="immediate")
    team.call("Refund", {"order": "private-1002", "amount": 50})
    changes = rule(field="args.amount", operator="over", value="20")
    shown = text_of(ToolForm(client, tool).send("replay", changes).json()["html"])
    assert "amount: $50.00 Deny it" in shown and "private" not in shown


def test_a_write_is_confirmed_as_its_environment_and_customer_make_it(team, client, shop, listed):
    staging = listed(FakeServer())
    staging.on("POST", "/refunds", {})
    tool = team.add_refund(
        auth={"kind": "none"},
        parameters=[*PARAMETERS[:2], parameter("who", source="customer.account")],
        environment_settings={"staging": {"base_url": staging.url}},
    )
    form = ToolForm(client, tool)
    chosen = SAMPLES | {"sample:environment": "staging", "sample:others": '{"account": "a-7"}'}

    asked = form.result(chosen)
    assert f"POST {staging.url}/refunds" in asked and '"who":"a-7"' in asked
    assert form.result(chosen | {"confirm": "yes"}).startswith("Passed")
    assert ([one.json["who"] for one in staging.received], shop.received) == (["a-7"], [])
    assert list(form.problems("test", chosen | {"sample:others": "[]"})) == ["sample:others"]


def test_a_tool_with_code_and_a_server_makes_staff_choose(team, client):
    both = {"name": "Both", "code": "def run(): pass", "mcp": {"url": "https://shop.example/mcp"}}
    form = ToolForm(client, team.add_tool(both | {"runs": "code"}))
    assert "Choose which one runs" in form.problems("save", {"runs": ""})["runs"]
    form.save({"protocol": "code"})
    (tool,) = team.all("/tools")
    assert (tool["mcp"], tool["runs"], tool["code"]) == (None, None, both["code"])
