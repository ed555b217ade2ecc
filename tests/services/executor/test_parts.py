import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from konektor.services import jsontext
from konektor.services.executor.cutting import cut
from konektor.services.executor.parts import paths_of, pick
from konektor.services.executor.templates import as_text
from konektor.services.executor.wire_names import wire_name

ITEMS = [{"sku": "A", "qty": 1, "cost": 9}, {"qty": 2, "cost": 8}]
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
long_text = st.builds(str.__mul__, st.text('a"é\x01', max_size=4), st.integers(0, 200))
values = st.recursive(
    st.none() | st.integers() | long_text,
    lambda inner: st.lists(inner, max_size=9) | st.dictionaries(st.text(max_size=9), inner),
)


@pytest.mark.parametrize(
    ("answer", "parts", "expected"),
    [
        ({"data": ITEMS[0]}, ["data.sku", "data.none"], {"data": {"sku": "A"}}),
        ({"i": ITEMS}, ["i.sku", "i[].qty"], {"i": [{"sku": "A", "qty": 1}, {"qty": 2}]}),
        (ITEMS, ["$[*].qty"], [{"qty": 1}, {"qty": 2}]),
        (ITEMS, ["[0].sku", "qty"], [{"sku": "A", "qty": 1}, {"qty": 2}]),
        ({"i": ITEMS}, ["i.1"], {"i": [ITEMS[1]]}),
        ({"i": ITEMS}, ["i.sku", "i", "i.qty"], {"i": ITEMS}),
        ({"i": [], "j": None}, ["i.sku", "j.sku"], {"i": [], "j": None}),
        ({"i": "private"}, ["i.sku"], None),
    ],
)
def test_parts_keep_records_together(answer, parts, expected):
    assert pick(answer, parts) == expected


def test_paths_go_through_lists():
    assert paths_of({"i": ITEMS, "@odata.count": 2}) == [
        "i.sku",
        "i.qty",
        "i.cost",
        '["@odata.count"]',
    ]


@seeded
@given(st.text('a0.$*[]", \n\\é', max_size=4), st.text('a0.$*[]", \n\\é', max_size=4))
def test_every_listed_path_picks_its_value(outer, inner):
    (path,) = paths_of({outer: {inner: 1}})

    assert pick({outer: {inner: 1, "other": 2}, "other": 3}, [path]) == {outer: {inner: 1}}


def test_a_list_is_cut_by_whole_items():
    items = [{"id": number, "text": "x" * 1_100} for number in range(10)]
    result, note = cut({"items": items, "total": 10}, 4_000)

    assert result == {"items": items[:3], "total": 10}
    assert "3 of 10" in note


@seeded
@given(values, st.integers(100, 1_000))
def test_a_cut_result_fits_and_says_so(value, limit):
    result, note = cut(value, limit)

    assert len(as_text(result)) + len(note) <= limit
    assert bool(note) == (jsontext.dumps(result) != jsontext.dumps(value))


def test_wire_names_are_valid_distinct_and_stable():
    names = ["Devolución & envío", "查询订单", "退款", "2nd check", "a" * 64 + "x", "a" * 64 + "y"]
    wired = [wire_name(name, ()) for name in names]

    assert wired[0] == "devolucion_envio"
    assert len(set(wired)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in wired)
    assert wire_name("Check stock", ()) == wire_name("check_stock", ()) == "check_stock"
    assert wire_name("Check stock", {"check_stock"}).startswith("check_stock_")
