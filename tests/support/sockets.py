"""A program that keeps the waiting cards of an inbox, from /ws/inbox."""

import json
import threading
from contextlib import closing, suppress
from urllib.parse import parse_qsl, urlsplit

import httpx
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from tests.support.api import Api


def inbox_socket(url, key):
    address = f"{url.replace('http', 'ws')}/ws/inbox"
    return connect(address, additional_headers={"X-API-Key": key}, proxy=None, max_queue=None)


def every_page(api, path, **query):
    while True:
        page = api.get(path, params=query).raise_for_status().json()
        yield from page["results"]
        if not page["next"]:
            return
        query = dict(parse_qsl(urlsplit(page["next"]).query))


def waiting_cards(api):
    return {card["id"]: card for card in every_page(api, "/approvals", status="pending")}


class OpenInbox:
    """It loads when it connects and when it is told to, and otherwise trusts the notices."""

    def __init__(self, url, key):
        self.url, self.api = url, Api(url, key)
        self.cards, self.heard = None, []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()

    def _stay_connected(self):
        lost = suppress(OSError, EOFError, WebSocketException, httpx.HTTPError)
        with closing(self.api.http):
            while not self._closing.wait(0.2):
                with lost, inbox_socket(self.url, self.api.key) as socket:
                    self.cards = waiting_cards(self.api)
                    while not self._closing.is_set():
                        with suppress(TimeoutError):
                            self._apply(json.loads(socket.recv(0.2)))

    def _apply(self, notice):
        card = notice.get("approval")
        if notice["type"] == "resync":
            self.cards = waiting_cards(self.api)
        elif notice["type"] == "approval.closed":
            self.cards.pop(card["id"], None)
        elif card:
            self.cards[card["id"]] = card
        self.heard.append(notice["type"])
