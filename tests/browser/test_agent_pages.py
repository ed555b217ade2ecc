"""The definition's editor, the Tools page and applying a file, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok


@pytest.fixture
def page(team, browsers):
    team.add_stock(return_type="array")
    team.add_refund()
    page = browsers.open(team.owner)
    page.goto("/admin/agents/agent/")
    page.get_by_role("link", name="Assistant").click()
    return page


def open_tab(page, name):
    page.get_by_role("navigation", name="This agent").get_by_role("link", name=name).click()
    page.wait_for_load_state()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def agent(team):
    return ok(team.get("/agents/default"))


def test_the_shortcut_inserts_a_tool_which_compiles_and_saves(team, page):
    open_tab(page, "DSL")
    editor = page.get_by_label("Definition")
    editor.fill("name: Ana\n")
    editor.press_sequentially("/http-tool")
    page.get_by_label("Search tools").fill("stock")
    expect(page.get_by_role("option")).to_have_count(1)
    press(page, "Insert tool")
    first = "name: Ana\ntools:\n  - Check stock  # check_stock(code: string) -> array\n"
    expect(editor).to_have_value(first)

    page.keyboard.type("\n- /http-tool")
    expect(page.get_by_label("Search tools")).to_be_focused()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_contain_text("Inserted “Refund”")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No mistakes")).to_be_visible()
    assert agent(team)["name"] == "Assistant"
    press(page, "Save")

    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert (agent(team)["name"], agent(team)["tools"]) == ("Ana", ["Check stock", "Refund"])


def test_clicking_a_mistake_moves_the_caret(page):
    open_tab(page, "DSL")
    editor = page.get_by_label("Definition")
    editor.fill("name: 😀\ncolour: <b>red</b>\ntools: [😀, Refnd]")
    press(page, "Compile")

    page.get_by_role("button", name="Did you mean “Refund”").click()

    expect(editor).to_be_focused()
    assert editor.evaluate("area => area.value.slice(area.selectionStart)") == "Refnd]"
    expect(page.locator(".k-gutter .is-bad")).to_have_text(["2", "3"])


def test_detaching_makes_an_open_editor_stale_and_it_keeps_its_text(team, page):
    other = page.context.new_page()
    other.goto(page.url)
    open_tab(page, "DSL")
    page.get_by_label("Definition").fill("\nname: Mine\ntools: all")
    open_tab(other, "Tools")
    press(other, "Choose its tools")
    press(other, "Detach Refund")
    press(other, "Detach Check stock")
    other.get_by_label("Tool to attach").select_option(label="Refund")
    press(other, "Attach tool")
    expect(other.get_by_text("Attached “Refund”")).to_be_visible()

    press(page, "Save")

    expect(page.get_by_role("alert")).to_contain_text("someone changed this agent")
    expect(page.get_by_label("Definition")).to_have_value("\nname: Mine\ntools: all")
    assert agent(team)["tools"] == ["Refund"]
    press(page, "Save over their change")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert agent(team)["name"] == "Mine"


def test_a_file_is_applied_only_as_its_diff_showed(team, page, tmp_path):
    page.goto("/admin/configuration/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    file = tmp_path / "shop.yaml"
    file.write_text(download.value.path().read_text().replace("Assistant", "Ana"))
    page.get_by_label("Configuration file").set_input_files(file)
    press(page, "Show changes")
    expect(page.locator(".is-added")).to_have_text(["+    name: Ana"])
    ok(team.patch("/agents/default", {"sector": "billing"}))

    press(page, "Apply these changes")

    expect(page.get_by_text("Not applied")).to_be_visible()
    assert agent(team)["name"] == "Assistant"
    press(page, "Apply these changes")
    expect(page.get_by_text("Applied.")).to_be_visible()
    assert agent(team)["name"] == "Ana"
