"""Imports and files are checked before their transaction. What happens in between still counts."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from apps.agents.configuration.applying import apply_configuration
from apps.agents.configuration.exporting import export_configuration
from apps.tools import checking
from apps.tools.importing import Reading, Shared, save_all
from apps.tools.importing_sources import Source
from apps.workspaces.access import Actor
from apps.workspaces.models import AuditEntry, Workspace
from konektor.services.errors import Refusal
from tests.support.api import ok
from tests.support.tools import parameter

TOKEN = "token-0123456789-abcdef"


def operator(team):
    return Actor.operator(Workspace.objects.get(pk=team.workspace.pk))


def tools(team):
    return {tool["name"]: tool for tool in ok(team.get("/tools"))["results"]}


def limit(team, **limits):
    workspace = operator(team).workspace
    workspace.chosen_limits = limits
    workspace.save()


def entry(shop, **more):
    return {"url": f"{shop.url}/stock", "parameters": [parameter("a"), parameter("b")], **more}


def by_file(team, shop, *names):
    file = {"tools": {name: entry(shop) for name in names}}
    apply_configuration(operator(team), json.dumps(file))


def by_import(team, shop, *names):
    actor, text = operator(team), json.dumps([entry(shop, name=name) for name in names])
    save_all(actor, Reading(actor, Source("json", text)).offers({}), Shared())


both_ways = pytest.mark.parametrize("save", [by_file, by_import])


@pytest.fixture
def meanwhile(monkeypatch):
    """Has someone else finish a change after each of this thread's next checks of a tool."""
    check, changes, mine = checking.check_policy, [], threading.get_ident()

    def check_then_change(*arguments):
        check(*arguments)
        if changes and threading.get_ident() == mine and not connection.in_atomic_block:
            with ThreadPoolExecutor(1) as other:
                other.submit(on_its_own_connection, changes.pop(0)).result()

    def on_its_own_connection(change):
        try:
            change()
        finally:
            connection.close()

    monkeypatch.setattr(checking, "check_policy", check_then_change)
    yield lambda *more: changes.extend(more)
    assert not changes, "No tool was checked outside a transaction."


@both_ways
def test_a_tool_added_meanwhile_takes_its_room(team, shop, meanwhile, save):
    limit(team, tools=2)
    meanwhile(lambda: team.add_stock(name="Theirs"))

    with pytest.raises(Refusal, match="limit of 2 tools"):
        save(team, shop, "One", "Two")

    assert list(tools(team)) == ["Theirs"]


@both_ways
def test_a_limit_lowered_meanwhile_holds(team, shop, meanwhile, save):
    meanwhile(lambda: limit(team, parameters=1))

    with pytest.raises(Refusal, match="can have 1 parameters"):
        save(team, shop, "One", "Two")

    assert not tools(team)


def test_a_name_taken_meanwhile_refuses_the_whole_import(team, shop, meanwhile):
    meanwhile(lambda: team.add_stock(name="TWO"))

    with pytest.raises(Refusal, match="already called"):
        by_import(team, shop, "One", "Two")

    assert list(tools(team)) == ["TWO"]


@pytest.mark.parametrize("others", [1, 3])
def test_a_file_keeps_what_others_save_meanwhile(team, shop, meanwhile, others):
    stock = team.add_stock(name="Stock", auth={"kind": "bearer", "token": TOKEN})
    text = export_configuration(operator(team)).replace("enabled: true", "enabled: false")

    def rotate_and_add():
        number = len(tools(team))
        ok(team.patch(f"/tools/{stock['id']}", {"auth": {"token": f"{TOKEN}-new{number}"}}))
        team.add_stock(name=f"Theirs {number}")

    meanwhile(*[rotate_and_add] * others)
    report = apply_configuration(operator(team), text)

    assert [str(change) for change in report.changes] == ["Change tools: Stock"]
    assert report.kept == [f"tools: Theirs {n + 1}" for n in range(others)]
    assert not tools(team)["Stock"]["enabled"]
    assert tools(team)["Stock"]["auth"]["token"].endswith(f"new{others}")


def test_a_file_is_applied_only_as_it_was_shown(team, shop, meanwhile):
    text = json.dumps({"tools": {"One": entry(shop)}})
    shown = apply_configuration(operator(team), text, prune=True, dry_run=True).fingerprint
    meanwhile(lambda: team.add_stock(name="Theirs"))

    report = apply_configuration(operator(team), text, prune=True, shown=shown)
    assert list(tools(team)) == ["Theirs"]

    apply_configuration(operator(team), text, prune=True, shown=report.fingerprint)
    assert list(tools(team)) == ["One"]


@both_ways
def test_tools_saved_together_get_their_own_wire_names_and_history(team, shop, save):
    save(team, shop, "Get order", "Get, order")

    assert len({tool["wire_name"] for tool in tools(team).values()}) == 2
    assert AuditEntry.objects.filter(workspace=team.workspace, subject_kind="tool").count() == 2


def test_a_file_voids_the_cards_of_the_tools_that_it_changes(team):
    team.add_stock()
    team.add_refund()
    card = team.ask_refund()
    text = export_configuration(operator(team)).replace("enabled: true", "enabled: false")

    apply_configuration(operator(team), text)

    assert ok(team.get(f"/approvals/{card}"))["status"] == "voided"
