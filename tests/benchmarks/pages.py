"""Times pages over HTTP against `konektor serve`, with 100,000 conversations and 1,000,000 calls.

    .venv/bin/python -m tests.benchmarks.pages

It works in a throwaway SQLite file of about 3 GB, and reads the server's CPU time and memory
from Linux's /proc.
"""

import os
import statistics
import threading
import time
from datetime import timedelta
from pathlib import Path
from uuid import UUID

# It sets Django up in a throwaway home, so it comes first.
from tests.benchmarks import inbox_pages as filling  # isort: skip

from django.test import Client
from django.utils import timezone

from apps.activity import tallies
from apps.activity.ids import id_at
from apps.activity.models import Call, ModelUse
from apps.inbox import search
from apps.inbox.models import Conversation
from apps.tools.models import Approval
from apps.workspaces.access import Actor
from apps.workspaces.keys import issue_key
from apps.workspaces.models import Membership, Scope
from tests.support.api import Api, http_client, ok
from tests.support.fake_model import FakeModel
from tests.support.process import Installation

CALLS, DAYS, REPEATS = 1_000_000, 100, 9
ACTIVITY = "/admin/activity/call/"
TOOLS = {f"Tool {n}": filling.new_id() for n in range(8)}
START = timezone.now() - timedelta(days=DAYS)
chance = filling.chance


def stamp(n):
    moment = START + timedelta(days=DAYS) * n / CALLS
    return {"id": UUID(int=id_at(moment).int | chance.getrandbits(64)), "created_at": moment}


def a_call(n, conversation_id):
    tool = chance.choice(list(TOOLS))
    call = stamp(n) | {
        "tool_name": "Rare tool" if n % 100_000 == 7 else tool,
        "tool_id": TOOLS[tool],
        "conversation_id": conversation_id,
        "conversation_name": f"chat-{n // filling.CALLS_EACH}",
        "customer_id": str(n // filling.CALLS_EACH),
        "sector": ("", "sales", "billing")[n % 3],
        "duration_ms": round(chance.lognormvariate(5, 0.8)),
        "status": filling.RARE_STATUSES.get(n % 1000, "failed" if n % 37 == 0 else "succeeded"),
    }
    if n % 20 == 5:
        call["decided_by"] = "Rare person" if n % 100_000 == 5 else f"Person {chance.randrange(6)}"
        call["decided_at"] = call["created_at"] + timedelta(seconds=chance.lognormvariate(4, 1))
    return call


def fill_calls(workspace, conversation_ids):
    cards = []

    def calls():
        for n in range(CALLS):
            call = a_call(n, conversation_ids[n // filling.CALLS_EACH])
            if n % 1000 in filling.RARE_STATUSES:
                cards.append({"id": filling.new_id(), "call_id": call["id"]})
                call |= {"is_write": True, "approval_id": cards[-1]["id"]}
            yield call

    usual = {"origin": "agent", "caller_name": "Assistant", "arguments": filling.ARGUMENTS}
    filling.insert(Call(workspace=workspace, result={"notes": "x" * 300}, **usual), calls())
    request = {"method": "POST", "url": "https://shop.example/refunds", "headers": {}, "body": ""}
    parameters = [{"name": "order"}, {"name": "amount", "type": "number"}]
    frozen = {"values": filling.ARGUMENTS, "parameters": parameters, "shown": request}
    frozen |= {"customer": {}, "record": None, "masked": False}
    filling.insert(Approval(workspace=workspace, frozen=frozen), cards)
    tokens = {"prompt_tokens": 900, "completion_tokens": 40, "cost": 0.0004, "duration_ms": 800}
    filling.insert(
        ModelUse(workspace=workspace, **tokens),
        (
            stamp(n) | {"conversation_id": conversation_ids[n // filling.CALLS_EACH]}
            for n in range(0, CALLS, 5)
        ),
    )


def fill():
    filling.call_command("migrate", verbosity=0)
    owner, seller = (
        filling.create_user(f"{name}@shop.example", filling.new_id().hex)
        for name in ("owner", "seller")
    )
    member = filling.create_workspace("shop", owner)
    Membership.objects.create(workspace=member.workspace, user=seller, sectors=["sales"])
    ids = [filling.new_id() for _ in range(filling.CONVERSATIONS)]
    filling.fill_conversations(member, ids)
    fill_calls(member.workspace, ids)
    while search.index_quiet_conversations():
        pass
    started = time.process_time()
    while filling.transaction.atomic(tallies.roll_up)():
        pass
    print(f"Rolling up: {(time.process_time() - started) / CALLS * 1e6:.0f} µs of CPU a call")


def addresses():
    middle = Conversation.objects.get(name="chat-50000")
    call = Call.objects.filter(conversation_id=middle.pk).first()
    day = call.created_at.date()
    views = ("approval", "unknown", "drafts", "handed-over", "mine", "all")
    filters = (
        *("", f"before={call.pk}", "tool=Tool 3", "tool=Rare tool", "tool=No such tool"),
        *("status=failed", "status=expired", "person=Person 2", "person=Rare person"),
        *("person=Assistant", f"conversation={middle.name}", f"since={day}&until={day}"),
        *("tool=Tool 3&person=Person 2", "status=failed&person=Rare person"),
        "tool=Rare tool&person=Person 2",
    )
    return [
        *(f"/inbox/?view={view}" for view in views),
        *(f"/inbox/?q={query}" for query in ("order", "or", middle.customer["email"], "zzzz")),
        f"/inbox/conversations/{middle.pk}/",
        *(f"{ACTIVITY}?{query}" for query in filters),
        f"{ACTIVITY}{call.pk}/",
        *(f"/admin/?period={period}" for period in ("24h", "7d", "30d")),
    ]


def signed_in(server, email):
    session = Client()
    user = Membership.objects.get(user__email=email).user
    session.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return http_client(server.url, cookies={"sessionid": session.cookies["sessionid"].value})


def usage(server):
    """Milliseconds of CPU so far, and megabytes now."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks * 1000 / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def timed(work, *args):
    started = time.perf_counter()
    work(*args)
    return (time.perf_counter() - started) * 1000


def measure(server, client, address):
    def get():
        return client.get(address).raise_for_status()

    short = " (offers to look further back)" * ("Look further back" in get().text)
    before = usage(server)[0]
    times = [timed(get) for _ in range(REPEATS)]
    cpu = (usage(server)[0] - before) / REPEATS
    print(f"{statistics.median(times):6.0f} {max(times):6.0f} {cpu:6.0f}  {address}{short}")


def measure_export(server, client, api):
    def turn():
        return timed(api.say, "Hello", filling.new_id().hex)

    def download():
        with client.stream("GET", f"{ACTIVITY}export/") as response:
            lines.append(sum(chunk.count(b"\n") for chunk in response.iter_bytes()))

    alone = [turn() for _ in range(50)]
    lines, beside, memory = [], [], [usage(server)[1]]
    export, started = threading.Thread(target=download), time.perf_counter()
    export.start()
    while export.is_alive():
        beside.append(turn())
        memory.append(usage(server)[1])
        export.join(0.3)
    print(
        f"Export: {lines[0] - 1:,} rows in {time.perf_counter() - started:.0f} s, "
        f"memory {memory[0]:.0f} MB to at most {max(memory):.0f} MB\n"
        f"A turn: {statistics.median(alone):.0f} ms alone, {statistics.median(beside):.0f} ms "
        f"beside the export (worst {max(alone):.0f} and {max(beside):.0f})"
    )


def report(home):
    with FakeModel() as model:
        server = Installation(home, model)
        server.env["DJANGO_SETTINGS_MODULE"] = "konektor.settings"
        operator = Actor.operator(Membership.objects.first().workspace)
        api = Api(server.url, issue_key(operator, name="Benchmark", scopes=Scope.values)[1])
        owner, seller = (signed_in(server, f"{name}@shop.example") for name in ("owner", "seller"))
        try:
            server.start()
            print(f"median  worst    CPU  (ms, at a load average of {os.getloadavg()[0]:.1f})")
            for address in addresses():
                measure(server, owner, address)
            print("As a member of one sector:")
            for address in ("/inbox/", ACTIVITY, "/admin/?period=30d"):
                measure(server, seller, address)
            ok(api.put("/model", {"base_url": f"{model.url}/v1", "api_key": "none", "name": "m"}))
            measure_export(server, owner, api)
            whose = {"email": Conversation.objects.get(name="chat-7").customer["email"]}
            print(f"Erasure: {timed(lambda: ok(api.post('/customer-data/erase', whose))):.0f} ms")
        finally:
            server.stop()


if __name__ == "__main__":
    fill()
    report(Path(filling.HOME.name))
