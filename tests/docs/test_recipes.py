"""Each recipe of docs/recipes.md, imported as it is written, against a fake of its service."""

import json
import re
from pathlib import Path

import pytest

from tests.support.api import ok
from tests.support.http_server import Reply

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
ANA = {"id": "42", "email": "ana@example.com"}


@pytest.fixture
def add_recipe(team, shop):
    def add(title):
        section = PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]
        section = re.sub(r"https://\w+\.yourshop\.com", shop.url, section)
        blocks = dict(re.findall(r"```(\w+)\n(.*?)```", section, re.S))
        tool = json.loads(blocks["json"]) | {"code": blocks.get("python", ""), "enabled": True}
        preview = ok(team.post("/imports", {"format": "json", "text": blocks["json"]}))
        assert [one["name"] for one in preview["tools"]] == [tool["name"]]
        return team.add_tool(tool)["name"]

    return add


def test_a_database(team, shop, add_recipe):
    rows = [{"id": 1002, "status": "open", "total": 80}]
    shop.on("GET", "/orders", rows)

    call = ok(team.call(add_recipe("A database"), {"status": "open"}, customer=ANA))

    assert call["result"] == rows
    assert shop.received[0].query == {
        "select": "id,status,total",
        "limit": "20",
        "customer_id": "eq.42",
        "status": "eq.open",
    }


def test_a_spreadsheet(team, shop, add_recipe):
    others = "".join(f"Shirt {number},19.00\r\n" for number in range(1_000))
    sheet = f'product,price\r\n{others}"Mug, blue",12.50\r\n'
    shop.on("GET", "/prices.csv", Reply(sheet, headers={"Content-Type": "text/csv"}))

    call = ok(team.call(add_recipe("A spreadsheet"), {"product": "MUG"}))

    assert call["result"] == [{"product": "Mug, blue", "price": "12.50"}]


def test_e_mail(team, shop, add_recipe):
    shop.on("POST", "/emails", {"id": "e-1"})
    letter = {"subject": "Your order", "text": "It left today."}

    call = ok(team.call(add_recipe("E-mail"), letter, customer=ANA))

    assert (call["status"], shop.received) == ("draft", [])
    ok(team.new_key("decide").approve(call["approval"]))
    assert [request.json for request in shop.received] == [
        {"from": "support@yourshop.com", "to": [ANA["email"]], **letter}
    ]


def test_reading_a_page(team, shop, add_recipe):
    styles = "p { margin: 0 }\n" * 1_000
    html = f"<!doctype html><style>{styles}</style><h1>Returns</h1>\n<p>Within <b>30</b> days.</p>"
    shop.on("GET", "/returns", Reply(html, headers={"Content-Type": "text/html"}))

    call = ok(team.call(add_recipe("Reading a page"), {"page": "returns"}))

    assert call["result"] == "Returns Within 30 days."
