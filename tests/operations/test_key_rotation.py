"""The steps of docs/key-rotation.md, on a web process and a worker that restart one at a time."""

import itertools

from cryptography.fernet import Fernet

from apps.workspaces.rotation import fingerprint
from tests.operations.operating import Scrape, printed, refused
from tests.support.api import ok
from tests.support.fake_model import use
from tests.support.tools import refund_tool

KEYS = "KONEKTOR_ENCRYPTION_KEYS"


def test_each_process_can_read_what_the_other_wrote_at_every_step(cluster):
    api, shop, numbers = cluster.api, cluster.shop, itertools.count()
    old, new = cluster.env[KEYS], Fernet.generate_key().decode()
    tool = ok(api.post("/tools", refund_tool(shop, name="Repay")), 201)

    def ask():
        order = f"order-{next(numbers)}"
        cluster.model.will(use("repay", {"order": order, "amount": 5}))
        return order, api.say("Repay me", order)["approvals"][0]

    def approve(order, card):
        """The web process writes the token and reads the card; the worker does the opposite."""
        ok(api.patch(f"/tools/{tool['id']}", {"auth": {"kind": "bearer", "token": f"t-{order}"}}))
        assert ok(api.get(f"/approvals/{card}"))["arguments"]["order"] == order
        ok(api.approve(card))
        sent = shop.requests("POST")[-1]
        assert (sent.json["order"], sent.headers["authorization"]) == (order, f"Bearer t-{order}")

    def restart_with(*keys):
        cluster.env[KEYS] = ",".join(keys)
        for node in (cluster.worker, cluster.web):
            node.stop()
            node.start()
            assert Scrape(node)("encryption_key") == len(keys)
            assert Scrape(node)("encryption_key", fingerprint=fingerprint(keys[0]), use="writes")
            approve(*ask())

    ok(api.patch(f"/tools/{tool['id']}", {"auth": {"kind": "bearer", "token": "the-first"}}))
    waiting_throughout = ask()
    restart_with(old, new)
    restart_with(new, old)
    assert "do not open the stored secrets" in refused(cluster.env | {KEYS: new}, "worker")
    assert "The older keys can go" in printed(cluster.env, "rotatekeys")
    restart_with(new)
    approve(*waiting_throughout)
