"""A workspace with one of everything."""

import base64

import trustme

from apps.agents.models import Agent
from apps.inbox.models import Conversation
from apps.workspaces.models import Membership
from tests.support.api import ok
from tests.support.waiting import eventually
from tests.support.webhooks import Receiver

SITE = "https://shop.example"
MARK = "Zanzibar"  # In the names and texts of this workspace alone.
AGENT, CONVERSATION = "second", "c1"
_PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(64)).decode()


def furnish(team):
    """Gives the ids, by the kind of thing."""
    hook = Receiver(team, team.shop, "approval.created")
    tool = team.add_stock(description=f"Check the stock in {MARK}.")
    team.add_refund()
    image = {"name": f"{MARK}.png", "content_type": "image/png", "data": _PNG}
    team.say(f"Hello from {MARK}", CONVERSATION, attachments=[image])
    card = team.ask_refund(conversation=CONVERSATION)
    ok(team.post("/agents", {"slug": AGENT, "name": MARK}), 201)
    ok(team.patch("/widget", {"enabled": True, "origins": [SITE]}))
    ok(team.put("/notifications/slack", {"url": f"{team.shop.url}/slack"}))

    def add(path, **body):
        return ok(team.post(path, body), 201)["id"]

    profile = {"name": MARK, "hosts": [team.shop.url.replace("http", "https")]}
    pem = trustme.CA().issue_cert("shop.example").private_key_and_cert_chain_pem.bytes().decode()
    return {
        "tool": tool["id"],
        "card": card,
        "call": ok(team.call("Check stock", {"code": MARK}))["id"],
        "conversation": str(Conversation.objects.get(workspace=team.workspace).pk),
        "attachment": team.thread()["messages"][0]["attachments"][0]["id"],
        "webhook": hook.id,
        "delivery": eventually(lambda: [d for d in hook.log() if d["attempts"]])[0]["id"],
        "profile": add("/auth-profiles", **profile, auth={"kind": "bearer", "token": "t" * 20}),
        "certificate": add("/mtls-profiles", **profile, certificate=pem),
        "agent": str(Agent.objects.get(workspace=team.workspace, slug=AGENT).pk),
        "key": team.new_key("read", name=MARK).id,
        "member": str(Membership.objects.get(user=team.new_member()).pk),
        "invitation": add("/invitations", email=f"{MARK}@shop.example"),
        "workspace": team.slug,
    }
