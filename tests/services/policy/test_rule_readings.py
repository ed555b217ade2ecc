"""Neither a spelling nor a minus sign gets a call past a rule."""

import pytest

from konektor.services.executor.parsing import parse_definition
from konektor.services.policy.rules import judge


def verdict(rules, value, customer=None, record=None, mode=None):
    definition = parse_definition(
        {
            "name": "Refund",
            "method": "POST",
            "mode": mode,
            "parameters": [{"name": "someValue"}, {"name": "netAmount", "type": "number"}],
            "rules": [
                {"when": when.replace("VALUE", "args.someValue"), "then": then}
                for when, then in rules.items()
            ],
        }
    )
    arguments = {"someValue": value, "netAmount": 5}
    return judge(definition, arguments, customer or {}, record=record).name


@pytest.mark.parametrize(
    ("when", "stopped", "other"),
    [
        ('VALUE == "RU"', "ru", "rus"),
        ("VALUE == 'fraud'", "Fraud\u00a0", "frauds"),
        ('VALUE == "fraud"', "fr\u200baud", "fr aud"),
        ('VALUE == "RU"', "\uff32\uff35", "US"),
        (r'VALUE == "CAF\u00c9"', "cafe\u0301", "cafe"),
        ('VALUE == "ID"', "\u0131d", "ud"),
        ('VALUE == "id"', "\u0130D", "UD"),
        ('VALUE in ["RU", "KP"]', "Kp", "K"),
        ('VALUE.contains("charge back")', "A Charge Back!", "chargeback"),
        ('VALUE.startsWith("GIFT-")', "gift-1", "a gift-1"),
        (r'VALUE.matches(r"^RU\D")', "rux", "ru1"),
        ('VALUE.exists(item, item.Sku == "X")', [{"Sku": " x"}], [{"Sku": "y"}]),
        ('"someValue" in args && args["someValue"] == "RU"', "ru", "us"),
        ("VALUE == record.blockedEmail", "ANA@shop.example", "bo@shop.example"),
        (r'''size(br"\d") == 2 && VALUE == """R"U"""''', 'r"u', "ru"),
        ('VALUE == "RU" && args.netAmount * 1.5 > 2', "ru", "us"),
    ],
)
def test_no_spelling_passes_a_rule(when, stopped, other):
    record = {"blockedEmail": "ana@Shop.example"}
    for rules, stricter in (
        ({when: "deny", "true": "allow"}, "deny"),
        ({when: "two_people", "true": "allow"}, "two_people"),
        ({f"!({when})": "allow"}, "approve"),
    ):
        assert verdict(rules, stopped, record=record) == stricter
        assert verdict(rules, other, record=record) == "allow"


def test_a_customers_value_is_read_so_too():
    assert verdict({'customer.country == "RU"': "deny"}, "", {"country": "ru "}) == "deny"


@pytest.mark.parametrize(
    ("when", "allowed", "other"),
    [
        ('VALUE == "VIP"', " VIP", "vip"),
        ('VALUE.matches("^[A-Z]{3}$")', "ABC", "abc"),
        (
            'timestamp(VALUE) > timestamp("2027-01-01T00:00:00Z") + duration("1h")',
            "2027-01-01T02:00:00Z",
            "2027-01-01T00:30:00Z",
        ),
    ],
)
def test_a_rule_allows_exactly_what_it_says(when, allowed, other):
    assert [verdict({when: "allow"}, value) for value in (allowed, other)] == ["allow", "approve"]


@pytest.mark.parametrize(
    ("rules", "value", "expected"),
    [
        ({"VALUE < 20": "allow"}, 0, "allow"),
        ({"VALUE < 20": "allow"}, -5, "approve"),
        ({"VALUE < 20": "allow"}, -1e30, "approve"),
        ({"VALUE.all(line, line.count < 3)": "allow"}, [{"count": 1}, {"count": -1}], "approve"),
        ({"double(VALUE) < 20": "allow"}, "-5e2", "approve"),
        ({'VALUE.endsWith("7")': "deny"}, "-1", "allow"),
        ({"VALUE > -10 && VALUE < 10": "allow"}, -5, "allow"),
        ({"VALUE > -10 && VALUE < 0": "allow"}, -5.5, "allow"),
        ({"args.netAmount < 20": "allow"}, -46.6, "allow"),
        ({"VALUE > 500": "two_people"}, -600, "two_people"),
        ({"VALUE > 500": "two_people"}, -5, "allow"),
        ({"VALUE < 100": "approve", "true": "two_people"}, -600, "two_people"),
        ({"VALUE > 900": "deny"}, -1_000, "approve"),
        ({"VALUE > 100 || VALUE < -180": "deny"}, -120, "allow"),
        ({"VALUE < 0": "deny"}, -5, "deny"),
        ({"VALUE < 0": "approve", "true": "deny"}, -5, "approve"),
    ],
)
def test_a_negative_number_needs_a_lower_bound(rules, value, expected):
    assert verdict(rules, value, mode="immediate") == expected
