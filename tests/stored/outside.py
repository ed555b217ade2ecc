"""The servers that a stored database names, and the secrets that it holds for them."""

from tests.support.fake_model import FakeModel
from tests.support.http_server import FakeServer, Reply
from tests.support.mcp_server import FakeMcp
from tests.support.token_server import TokenServer

OWNER = "owner@shop.example"
SECRETS = {
    use: f"{use}-secret-0123456789"
    for use in ("model", "profile", "refund", "body", "soap", "code", "mcp")
}
ENVELOPE = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>{}</s:Body></s:Envelope>'


class Outside:
    """A frozen request holds its port, so these listen where they did when it was made."""

    def __init__(self, first_port):
        kinds = (FakeServer, FakeModel, TokenServer, FakeMcp)
        self.servers = [kind(port=port) for port, kind in enumerate(kinds, first_port)]
        self.shop, self.model, self.tokens, self.mcp = self.servers
        stock = Reply(ENVELOPE.format("<Stock>7</Stock>"), headers={"Content-Type": "text/xml"})
        self.shop.on("GET", "/stock/*", {"data": {"name": "Mug", "stock": 7, "cost": 3}})
        self.shop.on("POST", "/graphql", self.tokens.guarding({"data": {"order": {"paid": True}}}))
        self.shop.on("POST", "/soap", stock)
        self.shop.on("POST", "/refunds", {"refund_id": "R-7"})
        self.shop.on("POST", "/holds", {"hold": "H-1"})
        self.shop.on("POST", "/hook", {})

    def sent_to(self, path):
        return [request for request in self.shop.received if request.path == path]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self.servers:
            server.close()
