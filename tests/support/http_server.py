"""A real HTTP server on loopback that plays the outside world and records what it gets."""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Received:
    method: str
    target: str
    headers: dict  # Names in lower case.
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """`body` is bytes, text, an iterator of byte chunks, or a JSON value."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


DROP = object()  # Close the connection without answering.


class FakeServer:
    """`server.on("GET", "/stock", answer)`: a JSON value, a Reply, DROP, or a function of the
    request that gives one. A path that ends in `*` matches by prefix; the latest route wins."""

    def __init__(self, tls=None, port=0):
        self.received = []
        self._routes = []
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.fake = self
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, method, path, answer):
        self._routes.insert(0, (method, path, answer))

    def requests(self, method):
        return [request for request in self.received if request.method == method]

    def answer(self, request):
        self.received.append(request)
        for method, path, answer in self._routes:
            prefixed = path.endswith("*") and request.path.startswith(path[:-1])
            if method == request.method and (prefixed or path == request.path):
                return answer(request) if callable(answer) else answer
        return Reply({"error": "no such route"}, 404)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in many tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.fake.answer(Received(self.command, self.path, headers, body))
        if answer is DROP:
            self.close_connection = True
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
        else:
            self.reply(answer if isinstance(answer, Reply) else Reply(answer))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def reply(self, reply):
        body, headers = reply.body, {name.lower(): value for name, value in reply.headers.items()}
        if isinstance(body, str):
            body = body.encode()
        if hasattr(body, "__next__"):
            chunks, self.close_connection = body, True
            headers["connection"] = "close"
        else:
            if not isinstance(body, bytes):
                body = json.dumps(body).encode()
                headers.setdefault("content-type", "application/json")
            chunks = [] if self.command == "HEAD" else [body]
            headers.setdefault("content-length", str(len(body)))
        self.send_response(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
