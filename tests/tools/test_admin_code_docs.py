"""The examples of docs/code-tools.md run, and give what they say."""

import ast
import json
import re
from pathlib import Path

import pytest

from konektor.services.executor.code.checks import MODULES
from tests.support.api import WAIT, ok
from tests.support.tools import parameter

PAGE = (Path(__file__).parents[2] / "docs/code-tools.md").read_text()
TYPES = {str: "string", int: "integer", list: "array"}


@pytest.mark.parametrize(
    "source", re.findall(r"```python\n(.*?)```", PAGE, re.S), ids=lambda text: text.split("\n")[0]
)
def test_an_example_gives_what_it_says(team, shop, source):
    asked, expected = re.search(r"# (run\(.*\)) gives (.*)", source).groups()
    keywords = ast.parse(asked, mode="eval").body.keywords
    arguments = {one.arg: ast.literal_eval(one.value) for one in keywords}
    team.add_stock()
    team.add_refund()
    team.add_tool(
        {
            "name": "Example",
            "enabled": True,
            "code": source.replace("https://api.yourshop.com", shop.url),
            "hosts": [shop.url],
            "parameters": [parameter(name, TYPES[type(v)]) for name, v in arguments.items()],
        }
    )

    call = ok(team.call("Example", arguments))
    if call["approval"]:
        ok(team.new_key("decide").approve(call["approval"]))

    assert ok(team.get(f"/calls/{call['id']}", headers=WAIT))["result"] == json.loads(expected)


def test_the_listed_modules_and_features_are_there(team):
    listed = re.findall(r"`(\w+)`", re.search(r"\n`asyncio`.*?\n\n", PAGE, re.S)[0])
    source = "".join(f"import {name}\n" for name in listed) + (
        "from dataclasses import dataclass\n"
        "@dataclass\nclass Line:\n    count: int\n"
        "class Cart:\n    def total(self): return sum([Line(n).count for n in range(4)])\n"
        "async def run():\n    await asyncio.sleep(60)\n    return f'{Cart().total()}'"
    )
    team.add_tool({"name": "Example", "enabled": True, "code": source})

    assert (listed, ok(team.call("Example"))["result"]) == (list(MODULES), "6")
