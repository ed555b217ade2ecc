"""Reading the inbox's pages as a member sees them."""

import lxml.html
from playwright.sync_api import expect

from apps.inbox.models import Conversation


def address_of(team, name="c1"):
    conversation = Conversation.objects.get(workspace=team.workspace, name=name)
    return f"/inbox/conversations/{conversation.pk}/"


class Page:
    def __init__(self, client, address="/inbox/", **query):
        response = client.get(address, params=query or None)
        assert response.status_code == 200, response.text
        self.root = lxml.html.fromstring(response.text).get_element_by_id("inbox")

    @property
    def text(self):
        return _text_of(self.root)

    def texts(self, class_name):
        return [_text_of(element) for element in self.root.find_class(class_name)]

    @property
    def names(self):
        return self.texts("i-row-name")

    @property
    def cards(self):
        return self.texts("i-card")

    def count(self, view):
        return self.root.get_element_by_id(f"view-{view}").find_class("i-count")[0].text

    def link(self, element_id):
        found = self.root.get_element_by_id(element_id, None)
        return None if found is None else found.get("href")


def _text_of(element):
    return " ".join(" ".join(element.itertext()).split())


def open_inbox(browsers, user, address="/inbox/", **options):
    """A browser's page, once it is listening."""
    page = browsers.open(user, **options)
    page.goto(address)
    expect(page.locator("#connection")).to_have_text("Live")
    return page


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)
