"""Pages and lists of a filled server."""

from functools import partial

from tests.benchmarks.timing import repeated, row, table

ACTIVITY = "/admin/activity/call/"
LIVE = {"X-Inbox-Live": "1"}


def run(bench):
    stage = bench.full
    title = f"Pages, with {bench.conversations:,} conversations and {bench.calls:,} calls"
    table(title, "Page", "ms", "CPU ms", "Slowest of its kind")
    for name, client, addresses in kinds(stage, f"chat-{bench.conversations // 2}"):
        if bench.wants(name):
            timings = {each: repeated(stage, partial(fetch, client, each)) for each in addresses}
            slowest = max(timings, key=lambda address: timings[address].cpu)
            row(name, *timings[slowest], f"`{slowest}`" if len(addresses) > 1 else "")


def fetch(client, address, **headers):
    return client.get(address, headers=headers).raise_for_status()


def kinds(stage, middle):
    owner, seller, rest = stage.owner, stage.signed_in("seller"), stage.api.http
    conversation, call = stage.api.thread(middle), stage.api.all("/calls", conversation=middle)[0]
    day = call["created_at"][:10]
    views = ("approval", "unknown", "drafts", "handed-over", "mine", "all")
    words = ("order", "or", "chat-5", conversation["customer"]["email"], "zzzz", call["id"])
    one_filter = (
        *("", f"before={call['id']}", "tool=Tool 3", "tool=Rare tool", "tool=No such tool"),
        *("status=failed", "status=expired", "person=Person 2", "person=Rare person"),
        *("person=Assistant", f"conversation={middle}", f"since={day}&until={day}"),
    )
    two_filters = (
        *("tool=Tool 3&person=Person 2", "status=failed&person=Rare person"),
        "tool=Rare tool&person=Person 2",
    )
    return [
        ("Inbox: a view", owner, [f"/inbox/?view={view}" for view in views]),
        ("Inbox: a conversation", owner, [f"/inbox/calls/{call['id']}/"]),
        ("Inbox: a search", owner, [f"/inbox/?q={query}" for query in words]),
        ("Activity: one filter or none", owner, [f"{ACTIVITY}?{each}" for each in one_filter]),
        ("Activity: two filters", owner, [f"{ACTIVITY}?{each}" for each in two_filters]),
        ("Activity: one call", owner, [f"{ACTIVITY}{call['id']}/"]),
        ("Home: 24 hours", owner, ["/admin/?period=24h"]),
        ("Home: 7 days", owner, ["/admin/?period=7d"]),
        ("Home: 30 days", owner, ["/admin/?period=30d"]),
        ("As a member of one sector", seller, ["/inbox/", ACTIVITY, "/admin/?period=30d"]),
        ("REST: conversations", rest, ["/conversations", "/conversations?status=handed_over"]),
        ("REST: calls", rest, ["/calls", "/calls?status=failed", f"/calls?conversation={middle}"]),
        ("REST: cards", rest, ["/approvals", "/approvals?status=pending"]),
        ("REST: statistics and usage", rest, ["/statistics", "/usage"]),
    ]
