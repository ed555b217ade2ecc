import json
import shlex
from urllib.parse import parse_qsl

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.tools.importers import read_import
from apps.tools.importers.results import Choice
from konektor.services.errors import Refusal
from konektor.services.limits import Limits
from tests.tools.importers.previews import preview

URL = "https://shop.example/refunds"
JSON = "-H 'Content-Type: application/json'"
CLEAN = f"""curl {URL} {JSON} -d '{{"note":"a b","qty":2}}'"""
seeded = settings(derandomize=True, max_examples=120, deadline=None, database=None)


def offer(command):
    imported = read_import("curl", command, Limits())
    assert imported.skipped == []
    (candidate,) = imported.candidates
    return candidate


def types(tool):
    return {each["name"]: each["type"] for each in tool["parameters"]}


def test_data_makes_a_write_and_get_moves_it_to_the_query():
    write = offer(f"""curl {URL} -d '{{"id":7}}'""").tool
    read = preview(offer(f"curl {URL} -G -d id=7").tool)

    assert (write["method"], write["reads_only"], write["enabled"]) == ("POST", False, False)
    assert (read["method"], read["url"], read["body"]) == ("GET", f"{URL}?id=7", None)


def test_json_values_keep_their_types_and_booleans_start_fixed():
    body = '{"rule":"a=b","gift":false,"qty":2}'
    candidate = offer(f"curl {URL} -H 'Content-Type: application/json; charset=utf-8' -d '{body}'")
    chosen = candidate.build({"gift": Choice("agent")}).as_json()

    assert types(candidate.tool) == {"rule": "string", "qty": "integer"}
    assert types(chosen) == {"rule": "string", "gift": "boolean", "qty": "integer"}
    assert preview(candidate.tool)["body"] == preview(chosen)["body"] == body


def test_encoded_form_values_stay_whole():
    command = f"curl {URL} --data-urlencode 'city=São Paulo' --data-urlencode 'ref=a&b='"
    body = preview(offer(command).tool)["body"]

    assert parse_qsl(body) == [("city", "São Paulo"), ("ref", "a&b=")]


@pytest.mark.parametrize(
    ("words", "auth"),
    [
        ('-H "X-API-Key: $API_KEY"', {"kind": "header", "name": "X-API-Key", "value": ""}),
        ("-H 'X-API-Key: $dollar'", {"kind": "header", "value": "$dollar"}),
        ("-H 'Authorization: Bearer t0k'", {"kind": "bearer", "token": "t0k"}),
        ("-H 'Authorization: Bearer {{token}}'", {"kind": "bearer", "token": ""}),
        ("-H 'Authorization: Basic YW5uOnB3'", {"username": "ann", "password": "pw"}),
        ("-u live123:", {"kind": "basic", "username": "", "token": "live123"}),
        ("-G -d api_key=a+b", {"kind": "query", "name": "api_key", "value": "a+b"}),
    ],
)
def test_credentials_move_into_authentication(words, auth, monkeypatch):
    monkeypatch.setenv("API_KEY", "ours")
    tool = offer(f"curl {URL} {words}").tool

    assert auth.items() <= tool["auth"].items()
    assert tool["headers"] == tool["query"] == tool["parameters"] == []


@pytest.mark.parametrize(
    "pasted",
    [
        f"\ufeff$ {CLEAN}\r\n",
        f"ann@laptop:~/shop$ {CLEAN} | jq .",
        f"```bash\n# Refund\n{CLEAN} > answer.json\n```",
        f"`{CLEAN}`",
        CLEAN.replace(" -", " \\\r\n\t-"),
        CLEAN.replace(" -", " \\  \n> -"),
        CLEAN.replace(" -", " \\ -"),
        CLEAN.replace(" -", "\n  -"),
        CLEAN.replace(" -", " `\n  -"),
        CLEAN.replace(" -", "\xa0–"),
        f"curl ‘{URL}’ -H “Content-Type: application/json” -d ‘{{“note”:“a b”,“qty”:2}}’",
        f"""curl -sSLXPOST {URL} {JSON} --data-raw $'{{"note":"a\\x20b","qty":\\u0032}}'""",
        f"""curl {URL} {JSON} -d @- <<'EOF'\n{{"note":"a b","qty":2}}\nEOF""",
        f'C:\\>curl {URL} ^\n -H "Content-Type: application/json" ^\n'
        r' -d "{\"note\":\"a b\",\"qty\":2}"',
        f'curl {URL} -H "Content-Type: application/json" -d "{{""note"":""a b"",""qty"":2}}"',
    ],
)
def test_a_command_as_people_paste_it_gives_the_clean_tool(pasted):
    assert offer(pasted).tool == offer(CLEAN).tool


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"curl {URL} -d @order.json", "reads no files"),
        (f"curl {URL} -F photo=@box.png", "reads no files"),
        (f"curl {URL} --data-urlencode note@note.txt", "reads no files"),
        (f'curl {URL} -d "day=$(date)"', "runs none"),
        (f"curl {URL} \\\n -d 'a=1", "line 2"),
        (f"curl {URL} -H", "value is missing"),
        ("curl -v", "no address"),
        ("wget shop.example", "starts with `curl`"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(command, cause):
    with pytest.raises(Refusal, match=cause):
        read_import("curl", command, Limits())


def test_staff_choose_who_fills_each_value():
    candidate = offer(f"curl {URL}/1042 -d email=a@b.example -d amount=5 -d note=x")
    tool = candidate.build(
        {
            "refund_id": Choice("agent"),
            "email": Choice("customer", source="customer.email"),
            "amount": Choice("fixed", value="9"),
            "note": Choice("omitted"),
        }
    ).as_json()
    shown = preview(tool, {"refund_id": "7", "email": "c@d.example"})

    assert [each["source"] for each in tool["parameters"]] == ["", "customer.email"]
    assert (shown["url"], shown["body"]) == (f"{URL}/7", "email=c%40d.example&amount=9")
    with pytest.raises(Refusal, match="whole number"):
        candidate.build({"amount": Choice("fixed", value="nine")})


def test_values_beyond_the_limit_stay_fixed():
    body = "&".join(f"field{number}=x" for number in range(12))
    tool = offer(f"curl {URL} -d '{body}'").tool

    assert len(tool["parameters"]) == Limits().parameters
    assert preview(tool)["body"] == body


def test_a_browser_export_previews_whole_and_says_what_to_drop():
    names = ["Connection", "Origin", "Referer", "Sec-Fetch-Mode", "DNT", "Pragma", "X-Shop"]
    candidate = offer(f"curl {URL} " + " ".join(f"-H '{name}: 1'" for name in names))

    assert list(preview(candidate.tool)["headers"]) == names
    assert candidate.needless_headers == names[:-1]


def test_an_example_idempotency_key_is_not_reused():
    tool = offer(f"curl {URL} -H 'Idempotency-Key: abc' -d id=7").tool

    assert preview(tool)["headers"]["Idempotency-Key"] == "call-1"


def test_a_graphql_request_becomes_a_graphql_tool():
    body = {"query": "mutation Undo($id: ID!) { cancel(id: $id) { id } }", "variables": {"id": "7"}}
    tool = offer(f"curl {URL} --json '{json.dumps(body)}'").tool

    assert (tool["graphql"]["document"], tool["reads_only"]) == (body["query"], False)
    assert types(tool) == {"id": "string"}
    assert json.loads(preview(tool)["body"]) == body


def test_several_commands_get_distinct_names_and_fail_alone():
    imported = read_import("curl", f"curl {URL} ;\ncurl {URL}\ncurl {URL} -T box.png", Limits())

    assert [each.tool["name"] for each in imported.candidates] == ["Get refunds", "Get refunds 2"]
    assert [each.operation for each in imported.skipped] == ["Command 3"]


def in_double_quotes(text):
    return '"' + "".join(f"\\{c}" if c in '\\"$`' else c for c in text) + '"'


def in_ansi_quotes(text):
    return "$'" + "".join(f"\\x{byte:02x}" for byte in text.encode()) + "'"


def as_browsers_write_for_cmd(text):
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '^"' + "".join(c if c.isalnum() or c == " " else f"^{c}" for c in escaped) + '^"'


texts = st.text(st.sampled_from("ab1 '\"\\$`{}[]^%&|;#=@<>\n\t’“é查👍"), max_size=12)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=10,
)
quotings = [shlex.quote, in_double_quotes, in_ansi_quotes, as_browsers_write_for_cmd]


@seeded
@given(st.dictionaries(texts, documents, max_size=4), st.sampled_from(quotings))
def test_any_json_in_any_quoting_previews_unchanged(document, quote):
    tool = offer(f"curl {URL} --json {quote(json.dumps(document, ensure_ascii=False))}").tool

    assert json.loads(preview(tool)["body"]) == document


@seeded
@given(st.lists(st.sampled_from([" -d", " -H", " -F", " -u", " -G", " $'", " ^\n"]) | texts))
def test_any_text_gives_an_answer_or_a_refusal(pieces):
    try:
        imported = read_import("curl", f"curl {URL}{''.join(pieces)}", Limits())
    except Refusal as refusal:
        assert refusal.code == "import_unreadable"
    else:
        assert imported.candidates or imported.skipped
