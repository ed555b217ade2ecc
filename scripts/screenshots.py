"""`make screenshots`: takes the pictures in docs/images/ from a throwaway demo."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Locator, Page, sync_playwright

from scripts.demo_process import Demo, running_demo

IMAGES = Path(__file__).parents[1] / "docs" / "images"
ANA = {"id": "c-101", "name": "Ana", "email": "ana@example.com"}
BEN = {"id": "c-102", "name": "Ben", "email": "ben@example.com"}
ORDER = "I'd like to order 2 blue mugs to Lisbon"
MESSAGES = [(BEN, "Please refund $25 on order 1002"), (ANA, ORDER)]
CURL = """curl https://api.yourshop.com/refunds -H 'Authorization: Bearer YOUR_TOKEN' \\
  --json '{"order": "1002", "amount": 12.5, "notify": true}'"""


def save(subject: Page | Locator, name: str) -> None:
    subject.screenshot(path=IMAGES / f"{name}.png", animations="disabled")
    print(f"docs/images/{name}.png")


def scroll_to(subject: Locator) -> None:
    subject.evaluate("node => { node.style.scrollMargin = '24px'; node.scrollIntoView() }")


def sign_in(page: Page, demo: Demo) -> None:
    page.goto("/admin/login/?next=/admin/")
    page.fill("[name=username]", demo.printed["Sign in"])
    page.fill("[name=password]", demo.printed["Password"])
    page.press("[name=password]", "Enter")
    page.wait_for_url(lambda url: "/login" not in url)


def inbox(page: Page, demo: Demo) -> None:
    with demo.api() as api:
        for customer, text in MESSAGES:
            message = {"conversation": customer["name"], "customer": customer, "text": text}
            answer = api.post("/messages", json=message).raise_for_status().json()
    page.goto(f"/inbox/cards/{answer['approvals'][0]}/")
    page.locator("#connection", has_text="Live").wait_for(state="attached")
    save(page, "inbox")


def open_tool(page: Page, name: str) -> None:
    page.goto("/admin/tools/tool/")
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_url("**/change/")


def first_tool(page: Page) -> None:
    open_tool(page, "Check stock")
    page.get_by_role("button", name="Run test").click()
    page.locator("#test-result", has_text="Passed").wait_for()
    scroll_to(page.get_by_role("heading", name="Test the tool"))
    save(page, "first-tool")


def rules(page: Page) -> None:
    open_tool(page, "Refund")
    section = page.locator("#rules")
    section.evaluate("node => { node.open = true }")
    scroll_to(section.locator(".t-rule-head").nth(1))
    save(page, "rules")


def imports(page: Page) -> None:
    page.goto("/admin/tools/tool/")
    page.get_by_role("link", name="Import").click()
    page.wait_for_load_state()
    page.get_by_label("Paste it").fill(CURL)
    page.get_by_role("button", name="Preview").click()
    page.locator("#import-chosen input").first.wait_for(state="attached")
    scroll_to(page.locator("#import-chosen"))
    save(page, "imports")


def agents(page: Page) -> None:
    page.goto("/admin/agents/agent/")
    page.locator("a[href$='/change/']").first.click()
    page.get_by_role("link", name="DSL").click()
    page.get_by_role("button", name="Compile").wait_for()
    page.wait_for_load_state()
    save(page, "agents")


def widget(page: Page, demo: Demo) -> None:
    page.goto(f"{demo.printed['Site']}/?as={BEN['id']}")
    page.get_by_role("button", name="Chat").click()
    for text, reply in [("Any blue mugs in stock?", 2), (ORDER, 4)]:
        page.get_by_role("textbox").fill(text)
        page.keyboard.press("Enter")
        page.get_by_role("log").locator("p").nth(reply).wait_for()
    page.get_by_text("Waiting for our team").wait_for()
    save(page, "widget")


def main() -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        raise SystemExit("Screenshots need Chromium on PATH. On Debian: apt install chromium")
    with TemporaryDirectory() as home, running_demo(Path(home)) as demo, sync_playwright() as tool:
        browser = tool.chromium.launch(executable_path=chromium)
        page = browser.new_page(
            base_url=demo.printed["Open"], viewport={"width": 1280, "height": 720}
        )
        sign_in(page, demo)
        inbox(page, demo)
        first_tool(page)
        rules(page)
        imports(page)
        agents(page)
        widget(page, demo)


if __name__ == "__main__":
    main()
