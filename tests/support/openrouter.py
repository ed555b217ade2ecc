"""OpenRouter, played by respx in place of the network, so that nothing ever connects to it."""

import httpx
import respx

from konektor.services.agent.model import OPENROUTER

KEY = "sk-or-v1-0123456789abcdef-wxyz"
MODELS = [
    {"id": "acme/talker", "name": "Acme Talker", "supported_parameters": ["temperature"]},
    {"id": "acme/worker", "name": "Acme Worker", "supported_parameters": ["tools"]},
    {"id": "zenith/mini", "name": "Zenith Mini", "supported_parameters": ["tools"]},
]


def play_openrouter(network, monkeypatch):
    """Listed loopback servers stay real. Every other address goes to the router."""
    router = respx.Router(base_url=OPENROUTER, assert_all_called=False)
    router.get("/key", name="key").mock(side_effect=_check_key)
    router.get("/models", name="models").respond(json={"data": MODELS})
    router.post("/chat/completions", name="chat")
    played, real = httpx.MockTransport(router.async_handler), network.transport
    monkeypatch.setattr(
        network,
        "transport",
        lambda url, **options: real(url, **options) if network.egress.is_listed(url) else played,
    )
    return router


def _check_key(request):
    if request.headers["authorization"] == f"Bearer {KEY}":
        return httpx.Response(200, json={"data": {"label": "Shop"}})
    return httpx.Response(401, json={"error": {"code": 401, "message": "No such user."}})
