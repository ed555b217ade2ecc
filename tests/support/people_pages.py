"""Someone at Konektor's pages, without a browser."""

import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from tests.support.api import http_client
from tests.support.team import PASSWORD


class Visitor:
    def __init__(self, url, **options):
        self.http = http_client(url, **options)
        self.get = self.http.get
        self.get("/admin/login/")

    def post(self, path, **form):
        token = {"csrfmiddlewaretoken": self.http.cookies["csrftoken"]}
        return self.http.post(path, data=token | form)

    def sign_in(self, address, password=PASSWORD):
        return self.post("/admin/login/", username=address, password=password)

    @property
    def is_in(self):
        return self.get("/admin/").status_code == 200

    def turn_two_factor_on(self):
        """Returns the app's key and the recovery codes."""
        self.post("/admin/account/confirm/", password=PASSWORD)
        key = shown(self.get("/admin/account/two-factor/on/"), "secret")
        assert self.post("/admin/account/two-factor/on/", code=app_code(key)).status_code == 302
        return key, shown(self.get("/admin/account/codes/"), "codes").split()


def shown(page, id):
    """The text beside a Copy button."""
    return re.search(rf'id="{id}">(.*?)</pre>', page.text, re.DOTALL)[1]


def app_code(key, *, ahead=0):
    return TOTP(base64.b32decode(key), 6, SHA1(), 30).generate(time.time() + ahead).decode()
