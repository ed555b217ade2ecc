"""Konektor's REST API, as a program outside would use it."""

import ssl

import httpx

PASSWORD = "correct horse battery staple"
WAIT = {"Prefer": "wait=20"}
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading the usual roots would slow every test.


def http_client(base_url, **options):
    return httpx.Client(base_url=base_url, timeout=30, trust_env=False, verify=_TLS, **options)


def sign_in(client, address, password=PASSWORD):
    """From then on, the client sends its CSRF token as a header."""
    token = client.get("/admin/login/").cookies["csrftoken"]
    form = {"username": address, "password": password, "next": "/admin/"}
    signed = client.post("/admin/login/", data=form, headers={"X-CSRFToken": token})
    assert signed.status_code == 302, signed.text
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refusal(response, status=400):
    """The code of an error."""
    return ok(response, status)["code"]


class Api:
    def __init__(self, url, key):
        self.key = key
        self.http = http_client(f"{url}/api/v1", headers={"X-API-Key": key})

    def get(self, path, **options):
        return self.http.get(path, **options)

    def post(self, path, body=None, **options):
        return self.http.post(path, json=body or {}, **options)

    def put(self, path, body):
        return self.http.put(path, json=body)

    def patch(self, path, body):
        return self.http.patch(path, json=body)

    def delete(self, path):
        return self.http.delete(path)

    def all(self, path, **query):
        return ok(self.get(path, params=query))["results"]

    def say(self, text, conversation="c1", **more):
        body = {"conversation": conversation, "text": text, **more}
        return ok(self.post("/messages", body, headers=WAIT))

    def approve(self, approval, **body):
        return self.post(f"/approvals/{approval}/approve", body, headers=WAIT)

    def reject(self, approval, reason=""):
        return self.post(f"/approvals/{approval}/reject", {"reason": reason}, headers=WAIT)

    def call(self, tool, arguments=None, headers=None, **more):
        body = {"tool": tool, "arguments": arguments or {}, **more}
        return self.post("/calls", body, headers=WAIT | (headers or {}))

    def thread(self, conversation="c1"):
        return ok(self.get(f"/conversations/{conversation}"))

    def texts(self, conversation="c1"):
        return [message["text"] for message in self.thread(conversation)["messages"]]
