"""The scripted stand-in, behind the protocol of an OpenAI-compatible server."""

import json
from typing import Any

from aiohttp import web

from konektor.demo.stand_in.dialogue import next_move
from konektor.services.agent.completion import new_request_id

NAME = "scripted-stand-in"
NOTICE = "Scripted stand-in, not a real model"


def stand_in_app() -> web.Application:
    app = web.Application()
    app.add_routes([web.get("/v1/models", _models), web.post("/v1/chat/completions", _complete)])
    return app


async def _models(request: web.Request) -> web.Response:
    listed = {"id": NAME, "name": "Scripted stand-in", "supported_parameters": ["tools"]}
    return web.json_response({"data": [listed]})


async def _complete(request: web.Request) -> web.Response:
    body = await request.json()
    move = next_move(body["messages"], body.get("tools", []))
    message: dict[str, Any] = {"role": "assistant", "content": None}
    if isinstance(move, str):
        message["content"] = move
    else:
        function = {"name": move.name, "arguments": json.dumps(move.arguments)}
        message["tool_calls"] = [{"id": new_request_id(), "type": "function", "function": function}]
    choice = {"message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
    return web.json_response({"model": NAME, "choices": [choice]})
