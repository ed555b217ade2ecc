import pytest

from konektor.services.executor import money
from konektor.services.executor.definition import Parameter
from konektor.services.policy.masks import Masks, without_card_numbers
from tests.services.executor.making import define


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ("4242424242424242", "••••4242"),
        ("pay with 5555-5555-5555-4444, please", "pay with ••••4444, please"),
        ("3782 822463 10005.", "••••0005."),
        ("card 4242 4242 4242 4242 12/29", "card ••••4242 12/29"),
        ({"cardNumber": 4242424242424242}, {"cardNumber": "••••4242"}),
        ({"order": "use 4242424242424242"}, {"order": "use ••••4242"}),
        ([{"note": ["4000056655665556"]}], [{"note": ["••••5556"]}]),
    ],
)
def test_card_numbers_are_masked(value, masked):
    assert without_card_numbers(value) == masked


@pytest.mark.parametrize(
    "value",
    [
        "4242424242424241",
        "1234567812345670",
        "+4915123456789016",
        "order #4242424242424242",
        "Tracking number: 4242424242424242",
        "ord_4242424242424242",
        "0.4242424242424242",
        {"id": "4242424242424242", "order_id": 4242424242424242, "phone": "4222222222222"},
        {"trackingNumber": "4242424242424242", "ids": ["4242424242424242"]},
    ],
)
def test_ids_and_phone_numbers_are_left_alone(value):
    assert without_card_numbers(value) == value


@pytest.mark.parametrize(
    ("currency", "amount", "shown"),
    [
        ("USD", 50, "$50.00"),
        ("IDR", 150000, "Rp150.000"),
        ("JPY", 1200, "¥1,200"),
        ("CHF", 1234.5, "CHF 1,234.50"),
    ],
)
def test_amounts_are_shown_as_people_write_them(currency, amount, shown):
    assert (
        money.for_people(Parameter(name="amount", type="money", currency=currency), amount) == shown
    )


def test_long_and_countless_sensitive_values_are_hidden_too():
    tool = define(parameters=[{"name": "note", "sensitive": True}])
    long, many = 'A "long" note. ' * 20_000, [f"secret {n}" for n in range(50_000)]

    assert Masks(tool, {"note": long}).result({"saved": f"<{long}>"}) == {"saved": "<••••>"}
    assert Masks(tool, {"note": many}).result(["It has secret 49999."]) == ["••••"]
