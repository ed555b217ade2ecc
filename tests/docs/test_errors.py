"""docs/errors.md has the codes that the source can give, and no others."""

import ast
import re
from collections import defaultdict

import pytest

from tests.docs.manual import ROOT, page

CODE = re.compile(r"[a-z]+(_[a-z]+)*")
# Codes kept in constants, by the constant's name and their place in each of its rows.
TABLES = {"_COUNTS": 2, "_ENDINGS": 1, "_OVER_A_CAP": 0}
INHERITED = {"__init__": {0}, "_failure": {0}}  # Called from subclasses in other files.
NAMES = {"code", "IN_DOUBT", "TOOL_CHANGED"}


@pytest.fixture(scope="module")
def in_source():
    files = [*(ROOT / "apps").rglob("*.py"), *(ROOT / "konektor").rglob("*.py")]
    modules = [
        list(ast.walk(ast.parse(file.read_text())))
        for file in files
        if not {"demo", "migrations"} & set(file.relative_to(ROOT).parts)
    ]
    everywhere = places_of_code([node for nodes in modules for node in nodes])
    public = {name: places for name, places in everywhere.items() if not name.startswith("_")}
    found = set()
    for nodes in modules:
        places = public | places_of_code(nodes) | INHERITED
        found |= {code for node in nodes for one in codes_in(node, places) for code in texts(one)}
    return found


@pytest.fixture(scope="module")
def on_page():
    cells = re.findall(r"^\| (`[^|]+) \| .+ \| .+ \|$", page("errors").read_text(), re.M)
    return {code for cell in cells for code in re.findall(r"`(\w+)`", cell)}


def places_of_code(nodes):
    """For each function or class that takes a `code`, which of its arguments that is."""
    signatures = [(node.name, node) for node in nodes if isinstance(node, ast.FunctionDef)]
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            signatures += [
                (node.name, f) for f in node.body if getattr(f, "name", "") == "__init__"
            ]
    places = defaultdict(set)
    for name, function in signatures:
        taken = [one.arg for one in function.args.args if one.arg != "self"]
        if "code" in taken:
            places[name].add(taken.index("code"))
    return places


def codes_in(node, places):
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return [value for place, value in enumerate(node.args) if place in places.get(name, ())]
        case ast.keyword(arg="code"):
            return [node.value]
        case ast.arguments():
            defaults = zip(node.kwonlyargs, node.kw_defaults, strict=True)
            return [value for one, value in defaults if one.arg == "code"]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            if name in TABLES:
                rows = getattr(node.value, "values", None) or getattr(node.value, "elts", [])
                place = TABLES[name]
                return [value for row in rows for value in row.elts[place : place + 1]]
            return [node.value] if name in NAMES else []
    return []


def texts(value):
    match value:
        case ast.Constant(value=str(text)) if CODE.fullmatch(text):
            return [text]
        case ast.IfExp():
            return texts(value.body) + texts(value.orelse)
    return []


def test_every_code_has_its_cause_and_fix(in_source, on_page):
    assert sorted(in_source - on_page) == []


def test_the_page_has_no_code_that_is_gone(in_source, on_page):
    assert sorted(on_page - in_source) == []
