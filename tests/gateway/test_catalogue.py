"""Each key sees the tools that it may use, and nothing of how they work."""

from tests.support.api import Api, ok, refusal
from tests.support.tools import parameter

OUTPUT = {"type": "object", "properties": {"stock": {"type": "integer"}}}


def names(key):
    return [tool["name"] for tool in key.all("/tools")]


def test_a_calling_key_gets_schemas_and_no_settings(team):
    code = parameter("code", schema={"pattern": "^[A-Z-]+$"})
    auth = {"kind": "bearer", "token": "shop-token-0123456789"}
    stock = team.add_stock(parameters=[code], output_schema=OUTPUT, auth=auth)
    team.add_refund(rules=[{"when": "args.amount < 5", "then": "allow"}])
    key = team.new_key("call")

    read, write = ok(key.get("/tools", headers={"X-Tenant-ID": team.slug}))["results"]

    assert read == {
        "id": stock["id"],
        "name": "Check stock",
        "wire_name": "check_stock",
        "description": "Check the stock of one product.",
        "mode": "immediate",
        "reads_only": True,
        "input_schema": stock["input_schema"],
        "output_schema": OUTPUT,
    }
    assert read["input_schema"]["properties"]["code"]["pattern"] == "^[A-Z-]+$"
    assert (write["mode"], write["reads_only"]) == ("requires_approval", False)
    assert write.keys() == read.keys()
    assert ok(key.get(f"/tools/{stock['id']}")) == read


def test_what_a_key_cannot_use_looks_missing(team, new_team):
    hidden = [
        team.add_stock(name="Off", enabled=False),
        team.add_stock(name="Staging", environments=["staging"]),
        team.add_stock(name="Retail", sectors=["retail"]),
        new_team().add_stock(),
    ]
    team.add_stock()
    key = team.new_key("call")

    assert names(key) == ["Check stock"]
    assert len({key.get(f"/tools/{tool['id']}").text for tool in hidden}) == 1
    assert refusal(key.get(f"/tools/{hidden[0]['id']}"), 404) == "not_found"
    assert names(team.new_key("call", environment="staging")) == ["Staging", "Check stock"]
    assert names(team.new_key("call", sector="Retail")) == ["Retail", "Check stock"]


def test_tools_that_need_a_customer_are_listed_for_keys_that_can_have_one(team):
    team.add_stock(parameters=[parameter("code", source="customer.id")])

    assert names(team.new_key("call")) == []
    assert names(team.new_key("call", customer={"id": "7"})) == ["Check stock"]
    assert names(team.new_key("call", "identify", customer={"name": "Ayu"})) == []
    [tool] = team.new_key("call", "identify").all("/tools")
    assert tool["input_schema"]["properties"] == {}


def test_function_definitions_can_be_called_by_their_names(team):
    team.add_stock()
    team.add_refund(enabled=False)

    for key in (team, team.new_key("call")):
        [offered] = key.all("/tools", format="openai")
        assert offered["type"] == "function"
        assert offered["function"]["parameters"]["required"] == ["code"]
        assert ok(key.call(offered["function"]["name"], {"code": "A"}))["status"] == "succeeded"
    assert refusal(team.get("/tools?format=yaml")) == "invalid"


def test_only_a_configuring_key_changes_tools(team):
    path = f"/tools/{team.add_stock()['id']}"
    key = team.new_key("call")

    answers = [key.post("/tools"), key.put(path, {}), key.patch(path, {}), key.delete(path)]
    assert [refusal(answer, 403) for answer in answers] == ["missing_scope"] * 4
    assert refusal(team.new_key("read").get("/tools"), 403) == "missing_scope"
    assert refusal(key.get("/tools", headers={"X-Tenant-ID": "other"}), 403) == "wrong_tenant"
    stranger = Api(team.url, "knk_wrong")
    with stranger.http:
        assert refusal(stranger.get("/tools"), 401) == "not_authenticated"
