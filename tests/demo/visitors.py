"""The ways into a running demo."""

import ssl

import httpx

from tests.support.api import Api, http_client


def api_of(demo):
    return Api(demo.printed["Open"], demo.printed["API key"])


def shop_of(demo, home):
    token = (home / "demo/shop-token").read_text().strip()
    return httpx.Client(
        base_url=demo.printed["Shop API"],
        headers={"Authorization": f"Bearer {token}"},
        verify=ssl.create_default_context(cafile=home / "demo/shop-ca.pem"),
        trust_env=False,
    )


def sign_in(demo):
    """The page that the printed address and password lead to."""
    with http_client(demo.printed["Open"], follow_redirects=True) as browser:
        form = browser.get("/")
        typed = {"username": demo.printed["Sign in"], "password": demo.printed["Password"]}
        token = {"X-CSRFToken": browser.cookies["csrftoken"]}
        return browser.post(form.url, data=typed, headers=token)
