"""A program that receives a workspace's webhooks."""

from django.utils import timezone
from standardwebhooks import Webhook

from apps.inbox.webhooks.models import Delivery
from tests.support.api import ok
from tests.support.waiting import eventually


class Receiver:
    def __init__(self, api, server, *events, path="/hook"):
        self.api, self.server, self.path = api, server, path
        self.answers({})
        body = {"url": server.url + path} | ({"events": events} if events else {})
        made = ok(api.post("/webhooks", body), 201)
        self.id, self.secret = made["id"], made["secret"]
        self.address = f"/webhooks/{self.id}"

    def answers(self, answer):
        self.server.on("POST", self.path, answer)

    @property
    def requests(self):
        return [request for request in self.server.received if request.path == self.path]

    def events(self, count):
        """Waits for that many, and verifies each."""
        eventually(lambda: len(self.requests) >= count)
        return [Webhook(self.secret).verify(each.body, each.headers) for each in self.requests]

    def log(self, **query):
        """Oldest first."""
        return self.api.all(f"{self.address}/deliveries", **query)[::-1]

    def retrying(self):
        return eventually(lambda: [d for d in self.log() if d["attempts"] and d["next_attempt_at"]])


def skip_the_wait(workspace, **where):
    """Makes scheduled deliveries due, and gives how many there were."""
    waiting = Delivery.objects.filter(workspace=workspace, due_at__gt=timezone.now(), **where)
    return waiting.update(due_at=timezone.now())
