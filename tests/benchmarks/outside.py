"""A cheap model and shop over HTTPS, in a process that ends when its input closes.

To `use TOOL {arguments}` the model answers with that call, and to all else with a sentence.
"""

import asyncio
import itertools
import ssl
import sys
from functools import cache

import orjson
import uvloop
from aiohttp import web

from tests.benchmarks import inputs

numbers = itertools.count()
hooks = []


def as_json(value):
    return web.Response(body=orjson.dumps(value), content_type="application/json")


async def complete(request):
    last = orjson.loads(await request.read())["messages"][-1]
    message = {"role": "assistant", "content": "That is done. Is there anything else?"}
    if last["role"] == "user" and last["content"].startswith("use "):
        _, name, arguments = last["content"].split(" ", 2)
        function = {"name": name, "arguments": arguments}
        call = {"id": f"call_{next(numbers)}", "type": "function", "function": function}
        message = {"role": "assistant", "tool_calls": [call]}
    usage = {"prompt_tokens": 900, "completion_tokens": 40}
    return as_json({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})


def always(value):
    async def answer(request):
        await request.read()
        return as_json(value)

    return answer


def sized(make, content_type):
    made = cache(make)

    async def answer(request):
        await request.read()
        return web.Response(body=made(int(request.match_info["size"])), content_type=content_type)

    return answer


async def token(request):
    """A lifetime of one second is inside the margin, so each call must fetch another."""
    lifetime = int(request.match_info["lifetime"])
    return as_json({"access_token": f"access-token-{next(numbers)}", "expires_in": lifetime})


async def hook(request):
    hooks.append(len(await request.read()))
    return as_json({})


async def hooks_so_far(_):
    return as_json(len(hooks))


ROUTES = [
    web.post("/v1/chat/completions", complete),
    web.get("/stock/{code}", always({"data": {"name": "Shirt", "stock": 7}})),
    web.post("/refunds", always({"refund_id": "R-7"})),
    web.get("/orders/{size}", sized(inputs.orders, "application/json")),
    web.post("/{size}/soap", sized(inputs.soap_answer, "text/xml")),
    web.post("/token/{lifetime}", token),
    web.post("/hooks/{number}", hook),
    web.get("/hooks", hooks_so_far),
]


async def serve(port, certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    application = web.Application(client_max_size=2**24)
    application.add_routes(ROUTES)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(port), ssl_context=tls).start()
    print("ready", flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    uvloop.run(serve(*sys.argv[1:]))
