"""The admin's tool form over HTTP, sent as its script would send it, and in a browser."""

import lxml.html
from playwright.sync_api import expect

TOOLS = "/admin/tools/tool/"


def text_of(html):
    return " ".join(lxml.html.fromstring(html).text_content().split())


class ToolForm:
    def __init__(self, client, tool=None, url=None):
        self.client = client
        self.url = url or (f"{TOOLS}{tool['id']}/change/" if tool else f"{TOOLS}add/")
        page = client.get(self.url)
        assert page.status_code == 200, page.text
        self.html = page.text
        form = lxml.html.fromstring(page.text).get_element_by_id("tool-form")
        self.texts = {}
        for control in form.xpath(".//*[@name][not(ancestor::template)]"):
            if control.tag == "textarea":
                self.texts[control.name] = control.text.removeprefix("\n")
            elif control.tag == "select":
                self.texts[control.name] = control.value
            elif control.tag == "input" and (control.type != "checkbox" or control.checked):
                self.texts[control.name] = control.get("value", "on")

    def send(self, action, changes=None):
        return self.client.post(self.url, json=self.texts | (changes or {}) | {"action": action})

    def save(self, changes=None):
        saved = self.send("save", changes)
        assert saved.status_code == 200, saved.text

    def problems(self, action, changes=None):
        """What a refusal says, by the control beside which it shows."""
        refused = self.send(action, changes)
        assert 400 <= refused.status_code < 500, refused.text
        return {problem["field"]: problem["text"] for problem in refused.json()["problems"]}

    def result(self, changes=None):
        tested = self.send("test", changes)
        assert tested.status_code == 200, tested.text
        return text_of(f"<div>{tested.json()['html']}</div>")


class Form:
    """The form in a browser."""

    def __init__(self, page):
        self.page = page

    def open(self, tool=None):
        self.page.goto(f"{TOOLS}{tool['id']}/change/" if tool else f"{TOOLS}add/")

    def field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True).last

    def fill(self, texts):
        for label, text in texts.items():
            field = self.field(label)
            is_select = field.evaluate("field => field.tagName") == "SELECT"
            (field.select_option if is_select else field.fill)(text)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def unfold(self, title):
        self.page.locator("summary", has_text=title).click()

    def passes(self):
        self.press("Run test")
        expect(self.page.locator("#test-result")).to_contain_text("Passed")

    def save(self):
        self.press("Save")
        self.page.wait_for_url(f"**{TOOLS}")
