"""A customer's files, as a teammate opens them."""

import base64
from pathlib import Path

from playwright.sync_api import expect

from tests.support.inbox import address_of, open_inbox


def test_a_picture_shows_and_a_page_only_downloads(team, browsers):
    camera = browsers.open(viewport={"width": 40, "height": 30})
    files = {"mug.png": camera.screenshot(), "bill.html": b"<script>alert(1)</script>"}
    attachments = [
        {"name": name, "content_type": "image/png", "data": base64.b64encode(data).decode()}
        for name, data in files.items()
    ]
    team.say("", attachments=attachments)

    page = open_inbox(browsers, team.owner, address_of(team))

    expect(page.locator(".i-files img")).to_have_js_property("naturalWidth", 40)
    with page.expect_download() as download:
        page.get_by_role("link", name="bill.html Download").click()
    assert download.value.suggested_filename == "bill.html"
    assert Path(download.value.path()).read_bytes() == files["bill.html"]
