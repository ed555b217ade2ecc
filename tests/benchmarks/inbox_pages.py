"""Times the inbox's pages with 100,000 conversations and 1,000,000 calls.

    .venv/bin/python -m tests.benchmarks.inbox_pages

It works in a throwaway SQLite file, or in the empty database that DATABASE_URL names.
"""

import itertools
import os
import random
import statistics
import tempfile
import time
from datetime import timedelta

import django

HOME = tempfile.TemporaryDirectory(prefix="konektor-benchmark-")
os.environ |= {"KONEKTOR_HOME": HOME.name, "DJANGO_SETTINGS_MODULE": "konektor.settings"}
django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import connections, transaction  # noqa: E402
from django.test import Client  # noqa: E402
from django.utils import timezone  # noqa: E402

from apps.activity.models import Call  # noqa: E402
from apps.inbox import search  # noqa: E402
from apps.inbox.models import Conversation, Message  # noqa: E402
from apps.tools.models import Approval  # noqa: E402
from apps.workspaces.creation import create_user, create_workspace  # noqa: E402
from apps.workspaces.fields import new_id  # noqa: E402

CONVERSATIONS, MESSAGES_EACH, CALLS_EACH = 100_000, 4, 10
RARE_STATUSES = {0: "waiting", 1: "draft", 2: "unknown"}  # Each has 1,000 calls.
ARGUMENTS = {"order": "1002", "amount": 80}
connection = connections["default"]
chance = random.Random(1)
WORDS = ["".join(chance.choices("aeioubdgklmnprst", k=chance.randint(3, 9))) for _ in range(20_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def insert(template, changes):
    """Copies of one row. bulk_create would take minutes."""
    fields = {f.attname: f for f in template._meta.concrete_fields if not f.db_returning}
    base = {n: f.get_db_prep_save(getattr(template, n), connection) for n, f in fields.items()}
    columns = ", ".join(f'"{field.column}"' for field in fields.values())
    slots = ", ".join(["%s"] * len(fields))

    def row(change):
        stored = {n: fields[n].get_db_prep_save(value, connection) for n, value in change.items()}
        return list((base | stored).values())

    with transaction.atomic(), connection.cursor() as cursor:
        statement = f"INSERT INTO {template._meta.db_table} ({columns}) VALUES ({slots})"
        cursor.executemany(statement, map(row, changes))


def fill_conversations(member, ids):
    start = timezone.now() - timedelta(days=100)
    insert(
        Conversation(workspace=member.workspace, length=MESSAGES_EACH, preview="Hello"),
        (
            {
                "id": key,
                "name": f"chat-{n}",
                "customer": {"id": str(n), "email": f"{WORDS[n % 5000]}{n}@example.com"},
                "status": ("handed_over", "closed", "answered", "answered")[n % 4],
                "assignee_id": member.pk if n % 4 < 2 else None,
                "updated_at": start + timedelta(minutes=n),
            }
            for n, key in enumerate(ids)
        ),
    )
    insert(
        Message(kind="customer"),
        (
            {
                "conversation_id": key,
                "position": position,
                "text": " ".join(["order", *chance.choices(WORDS, cum_weights=WEIGHTS, k=14)]),
            }
            for key in ids
            for position in range(1, MESSAGES_EACH + 1)
        ),
    )


def fill_calls(workspace, ids):
    cards = []

    def calls():
        for n in range(len(ids) * CALLS_EACH):
            call = {"id": new_id(), "conversation_id": ids[n // CALLS_EACH]}
            if status := RARE_STATUSES.get(n % 1000):
                cards.append({"id": new_id(), "call_id": call["id"]})
                call |= {"status": status, "is_write": True, "approval_id": cards[-1]["id"]}
            yield call | {"customer_id": str(n // CALLS_EACH)}

    facts = {"tool_name": "Refund", "origin": "agent", "status": "succeeded"}
    insert(Call(workspace=workspace, arguments=ARGUMENTS, **facts), calls())
    request = {"method": "POST", "url": "https://shop.example/refunds", "headers": {}, "body": ""}
    parameters = [{"name": "order"}, {"name": "amount", "type": "number"}]
    frozen = {"values": ARGUMENTS, "parameters": parameters, "shown": request}
    frozen |= {"customer": {}, "record": None, "masked": False}
    insert(Approval(workspace=workspace, frozen=frozen), cards)


def milliseconds(client, address):
    """On the clock, and of CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    assert client.get(address).status_code == 200
    return (time.perf_counter() - clock) * 1000, (time.process_time() - cpu) * 1000


def main():
    call_command("migrate", verbosity=0)
    member = create_workspace("shop", create_user("owner@shop.example", new_id().hex))
    ids = [new_id() for _ in range(CONVERSATIONS)]
    fill_conversations(member, ids)
    fill_calls(member.workspace, ids)
    if connection.vendor == "postgresql":  # Autovacuum would have done it by now.
        connection.cursor().execute("ANALYZE")
    started = time.process_time()
    while search.index_quiet_conversations():
        pass
    each = (time.process_time() - started) / (CONVERSATIONS * MESSAGES_EACH)
    print(f"Indexing: {each * 1e6:.0f} µs of this process's CPU for each message")

    client = Client(SERVER_NAME="localhost")
    client.force_login(member.user, "django.contrib.auth.backends.ModelBackend")
    middle = Conversation.objects.get(pk=ids[CONVERSATIONS // 2])
    views = ("approval", "unknown", "drafts", "handed-over", "mine", "all")
    queries = ("order", "or", "chat-5", f"order {WORDS[-1]}", middle.customer["email"], "zzzz")
    for address in (
        *(f"/inbox/?view={view}" for view in views),
        f"/inbox/?view=all&after={middle.updated_at:%Y%m%d%H%M%S%f}Z_{middle.pk.hex}",
        f"/inbox/conversations/{middle.pk}/",
        *(f"/inbox/?q={query}" for query in (*queries, new_id())),
    ):
        times = [milliseconds(client, address) for _ in range(10)][1:]
        clock, cpu = map(statistics.median, zip(*times, strict=True))
        print(f"{clock:5.0f} ms, {cpu:3.0f} ms of CPU  {address}")


if __name__ == "__main__":
    main()
