"""How REST reads ids, cursors, filters and long lists."""

from urllib.parse import quote

import pytest

from apps.workspaces.api import pages
from tests.support.api import ok, refusal
from tests.support.sockets import every_page


@pytest.mark.parametrize("name", ["order/7/close", "a%2Fnotes", "é ?#+"])
def test_any_conversation_can_be_addressed_once_its_id_is_encoded(team, name):
    team.say("Hello", name)
    encoded = quote(name, safe="")

    assert team.texts(encoded)[0] == "Hello"
    ok(team.post(f"/conversations/{encoded}/close"))
    assert team.thread(encoded)["status"] == "closed"


def test_a_slash_needs_no_encoding_where_it_means_nothing_else(team):
    team.say("Hello", "chat/7")

    assert team.texts("chat/7")[0] == "Hello"


@pytest.mark.parametrize("path", ["/keys", "/audit"])
def test_pages_follow_each_other_and_a_made_up_cursor_is_a_missing_page(team, monkeypatch, path):
    for _ in range(4):
        team.new_key("read")
    whole = team.all(path)
    monkeypatch.setattr(pages, "PAGE_SIZE", 2)

    assert list(every_page(team, path)) == whole
    for cursor in ("x", "9" * 30, "\0"):
        assert refusal(team.get(path, params={"cursor": cursor}), 404) == "not_found"


@pytest.mark.parametrize("path", ["/calls", "/calls.csv", "/usage", "/statistics", "/audit"])
def test_a_blank_filter_is_no_filter(team, path):
    blank = dict.fromkeys(["tool", "status", "since", "origin", "period"], "")

    assert team.get(path, params=blank).status_code == 200


def test_a_long_list_of_mistakes_gets_a_short_answer(team):
    too_long = ok(team.post("/keys", {"name": "A", "scopes": [1] * 300_000}), 400)
    all_wrong = ok(team.post("/agents", {"slug": "a", "tools": [None] * 1_000}), 400)

    assert too_long["fields"] == {"scopes": ["Ensure this field has no more than 50 elements."]}
    assert len(all_wrong["fields"]) == 20
