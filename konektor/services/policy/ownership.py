"""Keeps other customers' records out of an answer, and finds who an anonymous customer is."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from konektor.services.errors import Refusal
from konektor.services.executor.definition import Identification
from konektor.services.executor.expressions import ExpressionError, compile_expression
from konektor.services.executor.parts import steps_of
from konektor.services.policy import customers
from konektor.services.policy.customers import Customer

Test = Callable[[Any], bool | None]  # None when the rule does not fit that value.

DEEPEST_LIST = 3


class NotFound(Refusal):
    """The same for someone else's record as for one that does not exist."""

    def __init__(self) -> None:
        super().__init__("not_found", "No such record was found for this customer.")


def owned(rule: str, answer: Any, customer: Customer) -> Any:
    """The answer if it is this customer's; of a list, only the items that are."""
    return _kept(answer, _test(rule, "customer", customers.for_rules(customer)))


def check_wholly_owned(rule: str, answer: Any, customer: Customer) -> None:
    """For a write's look-up, where one record of someone else's is one too many."""
    test = _test(rule, "customer", customers.for_rules(customer))
    verdict = test(answer)
    if verdict is None:
        records = list(_records(answer))
        verdict = bool(records) and all(map(test, records))
    if not verdict:
        raise NotFound


def identified(
    identifies: Identification, answer: Any, arguments: Mapping[str, Any], customer: Customer
) -> tuple[Any, dict[str, Any]]:
    """The one matching record, and the values that it gives the customer."""
    given = customers.usable(arguments)
    if "phone" in given:
        given["phone"] = customers.for_rules(given)["phone"]
    test = _test(identifies.match, "args", given)
    matches = [answer] if test(answer) else [r for r in _records(answer) if test(r)]
    if len(matches) != 1:
        raise NotFound
    found = {name: _value_at(matches[0], part) for name, part in identifies.values.items()}
    values = {name: str(v) for name, v in customers.usable(found).items() if type(v) in (str, int)}
    known = customers.usable(customer)
    clashes = any(not customers.is_same(n, known[n], v) for n, v in values.items() if n in known)
    if not values or clashes:
        raise NotFound
    return matches[0], values


def _test(rule: str, name: str, known: Mapping[str, Any]) -> Test:
    expression = compile_expression(rule)

    def once(record: Any) -> bool | None:
        try:
            return expression.holds({"answer": record, name: known})
        except ExpressionError:
            return None

    def either_spelling(record: Any) -> bool | None:
        """A shop's 7 is our "7", and its 0812… is our +62812…."""
        if verdict := once(record):
            return verdict
        respelled = customers.respelled(record, known)
        return verdict if respelled == record else once(respelled)

    return either_spelling


def _kept(answer: Any, test: Test) -> Any:
    if isinstance(answer, list):
        return [item for item in answer if test(item)]
    verdict = test(answer)
    if verdict:
        return answer
    if verdict is None and (lists := _lists_kept(answer, test, lambda item: item, DEEPEST_LIST)):
        return lists
    raise NotFound


def _lists_kept(value: Any, test: Test, wrap: Callable[[Any], Any], depth: int) -> dict[str, Any]:
    """For `{"orders": [...], "total": 9}`. Only the lists stay: the rest tells of other people."""
    kept: dict[str, Any] = {}
    for key, inner in value.items() if isinstance(value, dict) and depth else ():

        def in_place(item: Any, key: str = key) -> Any:
            return wrap({key: item})

        if isinstance(inner, list):
            # The rule may name an item's field alone, or by its whole path.
            verdicts = [v if (v := test(i)) is not None else test(in_place(i)) for i in inner]
            # An empty list is left out too: it would tell that the record around it exists.
            if ours := [item for item, verdict in zip(inner, verdicts, strict=True) if verdict]:
                kept[key] = ours
        elif deeper := _lists_kept(inner, test, in_place, depth - 1):
            kept[key] = deeper
    return kept


def _records(value: Any, depth: int = DEEPEST_LIST) -> Iterator[Any]:
    if isinstance(value, list):
        yield from value
    elif isinstance(value, dict) and depth:
        for inner in value.values():
            yield from _records(inner, depth - 1)


def _value_at(record: Any, part: str) -> Any:
    for step in steps_of(part):
        record = record.get(step) if isinstance(record, dict) else None
    return record
