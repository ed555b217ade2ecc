"""Fills the workspace of a stopped server with past work."""

import itertools
import random
import sys
from datetime import timedelta
from uuid import UUID

import django

django.setup()

from django.db import connections, transaction  # noqa: E402
from django.utils import timezone  # noqa: E402

from apps.activity import tallies  # noqa: E402
from apps.activity.ids import id_at  # noqa: E402
from apps.activity.models import Call, ModelUse  # noqa: E402
from apps.inbox import search  # noqa: E402
from apps.inbox.models import Conversation, Message  # noqa: E402
from apps.tools.models import Approval  # noqa: E402
from apps.workspaces.creation import create_user  # noqa: E402
from apps.workspaces.fields import new_id  # noqa: E402
from apps.workspaces.models import Membership  # noqa: E402
from apps.workspaces.runtime.statements import Statement  # noqa: E402
from tests.benchmarks.stage import CALLS_EACH, FEWEST_CONVERSATIONS, PASSWORD  # noqa: E402

MESSAGES_EACH = 4
CONVERSATIONS_A_DAY = 1_000
END = timezone.now() - timedelta(minutes=10)
RARE_STATUSES = {0: "waiting", 1: "draft", 2: "unknown"}  # One call in a thousand, each.
ARGUMENTS = {"order": "1002", "amount": 80}
TOOLS = [(f"Tool {n}", new_id()) for n in range(8)]
connection = connections["default"]
chance = random.Random(1)
WORDS = ["".join(chance.choices("aeioubdgklmnprst", k=chance.randint(3, 9))) for _ in range(20_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def insert(template, changes):
    """Copies of one row. bulk_create would take many minutes."""
    fields = {f.attname: f for f in template._meta.concrete_fields if not f.db_returning}
    base = {n: f.get_db_prep_save(getattr(template, n), connection) for n, f in fields.items()}
    writer = Statement("", [])._writer
    writers = {name: writer(field) or (lambda value: value) for name, field in fields.items()}
    columns = ", ".join(f'"{field.column}"' for field in fields.values())
    slots = ", ".join(["%s"] * len(fields))

    def row(change):
        stored = {name: value and writers[name](value) for name, value in change.items()}
        return list((base | stored).values())

    with transaction.atomic(), connection.cursor() as cursor:
        statement = f"INSERT INTO {template._meta.db_table} ({columns}) VALUES ({slots})"
        cursor.executemany(statement, map(row, changes))


def stamp(conversations_ago):
    moment = END - timedelta(days=conversations_ago / CONVERSATIONS_A_DAY)
    return {"id": UUID(int=id_at(moment).int | chance.getrandbits(64)), "created_at": moment}


def customer_of(n):
    """A few come back: `regular-10` has 10 conversations, and two others have 100."""
    if n < FEWEST_CONVERSATIONS:
        for name, every, place in (("regular-10", 200, 13), ("regular-100", 20, 11)):
            if n % every == place:
                return name
        if n % 20 == 15:
            return "leaving"
    return str(n + 1)


def fill_conversations(member, stamps):
    def conversation(n):
        customer = customer_of(n)
        return stamps[n] | {
            "name": f"chat-{n}",
            "customer": {"id": customer, "email": f"person.{customer}@example.com"},
            "status": ("handed_over", "closed", "answered", "answered")[n % 4],
            "assignee_id": member.pk if n % 4 < 2 else None,
            "updated_at": stamps[n]["created_at"],
        }

    insert(
        Conversation(workspace=member.workspace, length=MESSAGES_EACH, preview="Hello"),
        map(conversation, range(len(stamps))),
    )
    insert(
        Message(kind="customer"),
        (
            {
                "conversation_id": each["id"],
                "position": position,
                "text": " ".join(["order", *chance.choices(WORDS, cum_weights=WEIGHTS, k=14)]),
            }
            for each in stamps
            for position in range(1, MESSAGES_EACH + 1)
        ),
    )


def a_call(n, stamps):
    name, tool_id = chance.choice(TOOLS)
    its = n // CALLS_EACH
    call = stamp(len(stamps) - n / CALLS_EACH) | {
        "tool_name": "Rare tool" if n % 100_000 == 7 else name,
        "tool_id": tool_id,
        "conversation_id": stamps[its]["id"],
        "conversation_name": f"chat-{its}",
        "customer_id": customer_of(its),
        "sector": ("", "sales", "billing")[n % 3],
        "duration_ms": round(chance.lognormvariate(5, 0.8)),
        "status": RARE_STATUSES.get(n % 1000, "failed" if n % 37 == 0 else "succeeded"),
    }
    if n % 20 == 5:
        call["decided_by"] = "Rare person" if n % 100_000 == 5 else f"Person {chance.randrange(6)}"
        call["decided_at"] = call["created_at"] + timedelta(seconds=chance.lognormvariate(4, 1))
    return call


def fill_calls(workspace, stamps):
    cards = []

    def calls():
        for n in range(len(stamps) * CALLS_EACH):
            call = a_call(n, stamps)
            if n % 1000 in RARE_STATUSES:
                cards.append({"id": new_id(), "call_id": call["id"]})
                call |= {"is_write": True, "approval_id": cards[-1]["id"]}
            yield call

    usual = {"origin": "agent", "caller_name": "Assistant", "arguments": ARGUMENTS}
    insert(Call(workspace=workspace, result={"notes": "x" * 300}, **usual), calls())
    request = {"method": "POST", "url": "https://shop.example/refunds", "headers": {}, "body": ""}
    parameters = [{"name": "order"}, {"name": "amount", "type": "number"}]
    frozen = {"values": ARGUMENTS, "parameters": parameters, "shown": request}
    frozen |= {"customer": {}, "record": None, "masked": False}
    insert(Approval(workspace=workspace, frozen=frozen), cards)


def fill_model_uses(workspace, stamps):
    tokens = {"prompt_tokens": 900, "completion_tokens": 40, "cost": 0.0004, "duration_ms": 800}
    insert(
        ModelUse(workspace=workspace, **tokens),
        (
            stamp(len(stamps) - n / 2) | {"conversation_id": stamps[n // 2]["id"]}
            for n in range(2 * len(stamps))
        ),
    )


def fill(conversations):
    member = Membership.objects.get()
    seller = create_user("seller@shop.example", PASSWORD)
    Membership.objects.create(workspace=member.workspace, user=seller, sectors=["sales"])
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA synchronous = OFF")
        connection.cursor().execute("PRAGMA cache_size = -1000000")
    stamps = [stamp(conversations - n) for n in range(conversations)]
    fill_conversations(member, stamps)
    fill_calls(member.workspace, stamps)
    fill_model_uses(member.workspace, stamps)
    analyze()
    for catch_up in (search.index_quiet_conversations, tallies.roll_up):
        while transaction.atomic(catch_up)():
            pass
    analyze()


def analyze():
    if connection.vendor == "postgresql":  # Autovacuum would have done it by now.
        connection.cursor().execute("ANALYZE")


if __name__ == "__main__":
    fill(int(sys.argv[1]))
