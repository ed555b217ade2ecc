"""Real browsers. A script error or a blocked resource on any page fails the test."""

from django.conf import settings
from playwright.sync_api import expect, sync_playwright

from tests.support.team import PASSWORD

WIDE = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 844}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

expect.set_options(timeout=15_000)


class Browsers:
    def __init__(self, chromium):
        self.errors = []
        self._playwright = sync_playwright().start()
        self._browser = self._playwright.chromium.launch(executable_path=chromium, args=QUIET)

    def open(self, user=None, viewport=WIDE, **options):
        context = self._browser.new_context(
            base_url=settings.KONEKTOR_URL, viewport=viewport, **options
        )
        page = context.new_page()
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note_blocked)
        if user:
            page.goto("/admin/login/?next=/admin/")
            page.fill("[name=username]", user.email)
            page.fill("[name=password]", PASSWORD)
            page.press("[name=password]", "Enter")
            page.wait_for_url(lambda url: "/login" not in url)
        return page

    def _note_blocked(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._browser.close()
        self._playwright.stop()
