"""Opening hours, the budget and the widget in export and apply."""

import pytest

from tests.agents.test_configuration import apply, done, export
from tests.support.api import ok, refusal

PATHS = ("/opening-hours", "/budget", "/widget")


def settings_of(team):
    return [ok(team.get(path)) | {"snippet": "", "secret": ""} for path in PATHS]


@pytest.fixture
def set_up(team):
    ok(team.post("/agents", {"slug": "sales"}), 201)
    ok(team.put("/opening-hours", {"monday": ["9-17"], "closed_dates": ["2027-12-25"]}))
    ok(team.patch("/budget", {"widget_tokens": 0, "dollars": 2.5}))
    looks = {"colour": "#123456", "texts": {"title": "No: #1", "send": "no"}}
    ok(
        team.patch(
            "/widget", {"enabled": True, "origins": ["shop.example"], "agent": "sales"} | looks
        )
    )
    return team


def test_they_are_copied_to_another_workspace_without_the_widgets_secret(set_up, new_team):
    secret, other = ok(set_up.post("/widget/secret"))["secret"], new_team()
    text = export(set_up)

    changes = done(apply(other, text))

    assert [name for _, name in changes] == ["opening_hours", "budget", "widget", "sales"]
    assert settings_of(other) == settings_of(set_up)
    assert (export(other), done(apply(other, text))) == (text, [])
    assert (
        secret[-4:] not in text.partition("widget:")[2] and not ok(other.get("/widget"))["secret"]
    )


def test_a_missing_section_stays_and_a_missing_setting_takes_its_default(set_up, new_team):
    ok(set_up.post("/widget/secret"))
    budget = ok(set_up.get("/budget"))

    ok(apply(set_up, "opening_hours:\n  monday:\nwidget: {}\n", prune=True))

    hours, _, widget = settings_of(new_team())
    assert settings_of(set_up)[::2] == [hours, widget]
    assert ok(set_up.get("/budget")) == budget and ok(set_up.get("/widget"))["secret"]


def test_a_widget_that_lost_its_agent_does_not_get_the_default_one(set_up, new_team):
    ok(set_up.delete("/agents/sales"), 204)
    other = new_team()

    ok(apply(other, export(set_up)))

    assert ok(other.get("/widget"))["agent"] is None


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("budget:\n  dollars: 3", "owners_only", "Only an owner can raise"),
        ("budget: {}", "owners_only", "Only an owner can raise"),
        ("budget:\n  dollars: [1]", "invalid", "budget.dollars"),
        ("opening_hours:\n  mondai: []", "invalid", "Did you mean “monday”?"),
        ("opening_hours:\n  monday:\n    - soon", "invalid", "Line 3"),
        ("widget:\n  colour: #abcdef", "invalid", "starts a comment"),
        ("widget:\n  texts: Hello", "invalid", "widget.texts"),
        ("widget:\n  agent: nobody", "unknown_agent", "Line 2"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(set_up, text, code, words):
    before = export(set_up)

    refused = apply(set_up, text)

    assert (refusal(refused), export(set_up)) == (code, before)
    assert words in refused.json()["detail"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- a\n" * 300_000, "200,000 values"),
        ("[" + "a, " * 3_000_000 + "]", "200,000 values"),
        ("\n" * 5_000_000, "1,000,000 lines"),
        ("[" * 2_000, "64 levels"),
        ("agents:\n" + "".join(f"  a{n}:\n" for n in range(2_001)), "2,000 entries"),
    ],
)
def test_a_dense_file_is_refused_by_the_limit_that_it_passes(team, text, words):
    assert words in ok(apply(team, text), 400)["detail"]
