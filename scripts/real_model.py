"""Has the agent answer one question with a tool and a real model, in a throwaway demo."""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from konektor.services.errors import Refusal
from konektor.services.net.egress import host_and_port, parse_url
from scripts.demo_process import Demo, DidNotStart, running_demo
from scripts.local_model.server import local_model

QUESTION = "Is the blue mug in stock?"
TOOL = "Check stock"
REPLY_SECONDS = 400  # Each of a reply's four steps may take a slow model 90.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="A running server. Its key is read from OPENAI_API_KEY.")
    parser.add_argument("--model", default="", help="By default, the first that it lists.")
    options = parser.parse_args()
    try:
        with ExitStack() as stack:
            url = options.url or stack.enter_context(local_model())
            variables = {
                "OPENAI_BASE_URL": url,
                "OPENAI_API_KEY": os.environ.get("OPENAI_API_KEY", "") if options.url else "",
                "KONEKTOR_DEMO_MODEL": options.model,
                "KONEKTOR_EGRESS_ALLOW": host_and_port(parse_url(url)),
            }
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            passed = _converse(stack.enter_context(running_demo(home, **variables)))
    except (DidNotStart, Refusal) as error:
        sys.exit(str(error))
    if not passed:
        sys.exit(
            "Failed: the agent did not use the tool and then reply. To see why, ask the same in "
            "`make demo` with OPENAI_BASE_URL set: the inbox gives the cause of a hand-over."
        )
    print("Passed: the agent used the tool and replied.")


def _converse(demo: Demo) -> bool:
    with demo.api() as api:
        for tool in api.get("/tools").json()["results"]:
            if tool["name"] != TOOL:  # A very small model cannot choose among tools.
                api.patch(f"/tools/{tool['id']}", json={"enabled": False}).raise_for_status()
        api.patch("/agents/default", json={"hands_over": False}).raise_for_status()
        print(f"Model     {demo.printed['Model']}\nCustomer  {QUESTION}", flush=True)
        started = time.monotonic()
        turn = _ask(api)
        seconds = time.monotonic() - started
        calls, usage = api.get("/calls").json()["results"], api.get("/usage").json()
    for call in reversed(calls):
        print(f"Call      {call['tool']} {json.dumps(call['arguments'])}: {call['status']}")
        print(f"Result    {call['message'] or json.dumps(call['result'])}")
    for reply in turn["replies"]:
        print(f"Agent     {reply['text']}")
    print(
        f"Used      {usage['model_calls']} model calls, {usage['prompt_tokens']} tokens in, "
        f"{usage['completion_tokens']} out, {seconds:.1f} s"
    )
    return turn["status"] == "answered" and any(call["status"] == "succeeded" for call in calls)


def _ask(api: httpx.Client) -> dict[str, Any]:
    """A message with the same id is handled once, so sending it again only waits longer."""
    message = {"conversation": "real-model", "id": "1", "text": QUESTION}
    deadline = time.monotonic() + REPLY_SECONDS
    while True:
        turn: dict[str, Any] = api.post("/messages", json=message).raise_for_status().json()
        if turn["status"] != "working" or time.monotonic() > deadline:
            return turn


if __name__ == "__main__":
    main()
