import pytest

from tests.services.executor.making import prepare, refusal


def checked(value, **parameter):
    return prepare(parameters=[{"name": "a", **parameter}]).check_arguments({"a": value})


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("number", " 2 ", 2),
        ("number", "19.90", 19.9),
        ("integer", 2.0, 2),
        ("integer", "123456789012345678901234", 123456789012345678901234),
        ("string", 7, "7"),
        ("string", "", ""),
        ("boolean", "True", True),
        ("array", "[1]", [1]),
    ],
)
def test_a_value_is_converted_when_nothing_is_lost(kind, given, expected):
    value = checked(given, type=kind)["a"]

    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        ("number", "1,000"),
        ("number", "0.12345678901234567890123"),
        ("number", True),
        ("number", float("nan")),
        ("integer", 2.5),
        ("integer", "007"),
        ("string", 1.10),
        ("string", ["a"]),
        ("string", "a\0"),
        ("boolean", 1),
        ("object", {"a": "\ud800"}),
    ],
)
def test_any_other_value_is_the_wrong_type(kind, given):
    refused = refusal(checked, given, type=kind)

    assert (refused.code, list(refused.fields)) == ("wrong_type", ["a"])


@pytest.mark.parametrize("given", [None, ""])
def test_a_blank_number_is_absent(given):
    assert checked(given, type="number") == {}
    assert refusal(checked, given, type="number", required=True).code == "missing_parameter"


def test_a_refusal_says_how_to_mend_it():
    lines = {"items": {"type": "object", "properties": {"qty": {"type": "integer"}}}}

    assert "regular, express" in refusal(checked, "fast", choices="regular, express").detail
    assert "at 0.qty" in refusal(checked, [{"qty": "x"}], type="array", schema=lines).detail
    assert refusal(prepare().check_arguments, [1]).code == "wrong_type"


def test_the_model_neither_sees_nor_sets_a_customer_value():
    tool = prepare(parameters=[{"name": "who", "required": True, "source": "customer.id"}])

    assert tool.input_schema["properties"] == tool.model_schema["properties"] == {}
    assert tool.check_arguments({}) == {}
    assert refusal(tool.check_arguments, {"who": "7"}).code == "unknown_parameter"
    assert tool.check_arguments({"who": "7"}, with_sources=True) == {"who": "7"}


def test_the_model_gets_a_schema_that_every_provider_takes():
    card = {"properties": {"card": {"type": "string"}}, "required": ["card"]}
    bank = {"properties": {"iban": {"const": "x"}}, "required": ["iban"]}
    tool = prepare(
        description="Pay.",
        return_type="array",
        parameters=[
            {"name": "tags", "type": "array"},
            {"name": "size", "type": "integer", "choices": [1, 2], "required": True},
            {"name": "by", "type": "object", "schema": {"oneOf": [card, bank]}},
        ],
    )

    assert tool.model_description == "Pay.\nReturns a list."
    assert tool.model_schema == {
        "type": "object",
        "required": ["size"],
        "properties": {
            "tags": {"type": "array", "items": {"type": "string"}},
            "size": {"type": "integer", "description": "(one of: [1,2])"},
            "by": {
                "type": "object",
                "properties": {
                    "card": {"type": "string"},
                    "iban": {"type": "string", "enum": ["x"]},
                },
            },
        },
    }


def test_a_fixed_choice_is_found_whatever_its_spaces_and_capitals():
    assert checked(" Express\n", choices="regular, express") == checked("express")
    assert refusal(checked, "AB", choices="ab, Ab").code == "wrong_type"
