"""An agent as text."""

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apps.agents.definition import with_tool
from apps.agents.text.reading import read
from apps.agents.text.writing import write
from apps.tools.models import Tool
from tests.support.api import ok, refusal

DEFINITION = "/agents/default/definition"
TRAPS = ["no", "on", "1.10", "2027-01-31", "null", "~", "0123", "1e5", "all", "a: b", "#5", "*x"]
PIECES = [*TRAPS, *" \t\n\n\r-|>'\"\\[]{},&!%@`\x85\xa0\u2028\ufeff\x1b😀", "---", "  ", " #"]
characters = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
texts = st.lists(st.sampled_from(PIECES) | characters, max_size=8).map("".join)
words = texts.map(lambda text: text[:15]).filter(str.strip)


def mistakes(team, text):
    compiled = ok(team.post("/agents/default/compile", {"text": text}))
    assert compiled["valid"] == (not compiled["mistakes"])
    return [(one["line"], one["column"], one["message"]) for one in compiled["mistakes"]]


def saved(team, text):
    ok(team.put(DEFINITION, {"text": text}))
    return ok(team.get("/agents/default"))


def test_any_agent_round_trips_through_its_text(team):
    names = ["all", "no", "1.10", "a: b # c", "Cek stok 😀", "two\nlines"]
    for name in names:
        team.add_stock(name=name)
    ok(team.post("/agents", {"slug": "copy"}), 201)
    sentences = [name for name in ok(team.get("/agents/copy")) if name.endswith("_message")]
    agents = st.fixed_dictionaries(
        {
            **dict.fromkeys(["name", *sentences], words),
            "instructions": texts,
            "model": texts,
            "sector": words | st.just(""),
            "auto_reply": st.booleans(),
            "environment": st.sampled_from(["dev", "staging", "prod"]),
        }
    )
    tools = st.lists(st.sampled_from(names), unique=True).map(lambda some: {"tools": some})

    @settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck)
    @given(agents, tools | st.just({"all_tools": True}))
    def check(agent, tools):
        original = ok(team.patch("/agents/default", agent | tools))
        text = ok(team.get(DEFINITION))["text"]

        assert ok(team.put("/agents/copy/definition", {"text": text}))["text"] == text
        copy = ok(team.get("/agents/copy"))
        assert copy | {"slug": "default", "revision": original["revision"]} == original
        assert saved(team, text) == original

    check()


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.recursive(texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6)
)
def test_written_text_reads_back_here_and_in_other_yaml_readers(value):
    text = write({"value": value, "next": "x"})
    document = read(text)
    assert document.mistakes == []
    assert document.value == yaml.load(text, yaml.CSafeLoader) == {"value": value, "next": "x"}


@pytest.mark.parametrize("word", ["no", "on", "1.10", "2027-01-31", "0123", "12:30", "true"])
def test_text_stays_text_without_quotes(team, word):
    agent = saved(team, f"name: {word}\nsector: {word}\nauto_reply: off")
    assert (agent["name"], agent["sector"], agent["auto_reply"]) == (word, word, False)


def test_windows_text_reads_the_same(team):
    agent = saved(
        team, "\ufeffname: Ana\r\ninstructions: |\r\n  One\ttab\r\n  Two\r\nenvironment: Dev"
    )
    assert (agent["name"], agent["instructions"]) == ("Ana", "One\ttab\nTwo")


def test_every_mistake_is_reported_at_its_place(team):
    team.add_stock()
    text = (
        "name: Ana\nnme: x\nauto_reply: maybe\nname: Bo\nsector: [a]\nenvironment: live\n"
        "tools:\n  - Check stok\n  - Check stock\n  - check stock\n  - a: b\n"
    )
    assert mistakes(team, text) == [
        (2, 1, "There is no setting called “nme”. Did you mean “name”?"),
        (3, 13, "auto_reply: Give true or false."),
        (4, 1, "“name” is already on line 1. Keep one of the two."),
        (5, 1, 'sector: Give one plain value, in "quotes" if it starts with a sign.'),
        (6, 14, "environment: Choose dev, staging or prod."),
        (8, 5, "There is no tool called “Check stok”. Did you mean “Check stock”?"),
        (10, 5, "“check stock” is listed twice. Keep one of the two."),
        (11, 5, 'Give the name of a tool, in "quotes" if it holds a colon.'),
    ]
    assert refusal(team.put(DEFINITION, {"text": text})) == "invalid"
    assert ok(team.get("/agents/default"))["name"] == "Assistant"


@pytest.mark.parametrize(
    ("text", "line", "column", "advice"),
    [
        ("", 1, 1, "Give the agent a name"),
        ("name: A\ntools:\n\t- B\n", 3, 1, "spaces, not tabs"),
        ("name: A\ninstructions: |\n\tB\n", 3, 1, "spaces, not tabs"),
        ("name:\xa0A\nmodel: b\n", 1, 6, "no-break space"),
        ("```yaml\nname: A\n```", 1, 1, "Remove the ```"),
        ("name: &a A\n", 1, 7, "aliases"),
        ("name: A\nmodel: *a\n", 2, 8, "aliases"),
        ("name: A\nmodel: !!python/name:os.name x\n", 2, 8, "cannot start with"),
        ("name: A\nmodel: !env HOME\n", 2, 8, "one plain value"),
        ("name: Note: this\n", 1, 11, "holds a colon"),
        ('name: "A\nmodel: b\n', 1, 7, "is closed"),
        ("name: Agent #5\n", 1, 13, "starts a comment"),
        ("name: 😀\x1b\n", 1, 8, "U+001B"),
        ("name: A\n---\nname: B\n", 2, 1, "---"),
        ("name: A\ntools: Refund\n", 2, 8, "on each line"),
        ("name: " + "[" * 100 + "]" * 100, 1, 70, "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_names_its_fix(team, text, line, column, advice):
    [(*place, message)] = mistakes(team, text)
    assert (place, advice in message) == ([line, column], True), message


def test_an_open_text_goes_stale_or_stays_consistent(team):
    tool = team.add_stock()
    before_attaching = ok(team.get(DEFINITION))
    ok(team.patch("/agents/default", {"tools": ["Check stock"]}))
    assert refusal(team.put(DEFINITION, before_attaching), 409) == "stale"

    opened = ok(team.get(DEFINITION))
    ok(team.patch(f"/tools/{tool['id']}", {"name": "Check stocks"}))
    assert "Did you mean “Check stocks”?" in ok(team.put(DEFINITION, opened), 400)["detail"]

    opened = ok(team.get(DEFINITION))
    assert "- Check stocks  # check_stocks(code: string) -> object\n" in opened["text"]
    ok(team.delete(f"/tools/{tool['id']}"), 204)
    assert refusal(team.put(DEFINITION, opened)) == "unknown_tool"


@pytest.mark.parametrize(
    ("tools", "names"),
    [
        ("", []),
        ("tools:", []),
        ("tools: all  # Every one.", []),
        ("tools: []\nmodel: m", []),
        ("tools: [\n  Refund\n]\nmodel: m", ["Refund"]),
        ("tools:\n- Refund\n\n# Next.\nmodel: m", ["Refund"]),
        ("tools:\n    - Refund\n    - check stock\n", ["Refund"]),
        ("instructions: |\n  tools:\n  - Refund\n", []),
    ],
)
def test_a_tool_is_inserted_at_a_valid_place(team, tools, names):
    team.add_refund()
    tool = Tool.objects.get(pk=team.add_stock()["id"])

    text, line, _ = with_tool(f"name: A\n{tools}", tool)

    assert saved(team, text)["tools"] == [*names, "Check stock"]
    assert "check stock" in text.splitlines()[line - 1].lower()
