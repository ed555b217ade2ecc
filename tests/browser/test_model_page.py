import pytest
from playwright.sync_api import expect

from apps.agents.models import ModelConnection
from apps.workspaces.runtime.process import network
from tests.support.api import ok
from tests.support.openrouter import KEY, play_openrouter


@pytest.fixture(autouse=True)
def openrouter(monkeypatch):
    return play_openrouter(network, monkeypatch)


def test_an_owner_saves_a_key_and_picks_a_model(team, browsers, openrouter):
    ModelConnection.objects.get(workspace=team.workspace).delete()
    page = browsers.open(team.owner)
    page.goto("/admin/model/")
    expect(page.get_by_text("No model is chosen yet")).to_be_visible()
    expect(page.get_by_label("Address")).to_be_hidden()
    assert not openrouter.calls

    page.get_by_label("Key", exact=True).fill(KEY)
    page.get_by_role("button", name="Load the list of models").click()
    models = page.get_by_role("radiogroup", name="Models").get_by_role("radio")
    expect(models).to_have_count(3)
    page.get_by_label("Search the list").fill("ACME")
    page.keyboard.press("Enter")
    expect(models).to_have_count(2)
    page.get_by_label("Acme Talker").check()
    expect(page.locator("#model-verdict")).to_have_text("Cannot use tools")
    page.keyboard.press("ArrowUp")
    expect(page.get_by_label("Model name")).to_have_value("acme/worker")
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_text("The saved key is ••••wxyz")).to_be_visible()
    expect(page.get_by_label("Acme Worker")).to_be_checked()
    expect(page.locator("#model-verdict")).to_have_text("Supports tools")
    assert KEY not in page.content()
    assert ok(team.get("/model"))["name"] == "acme/worker"


def test_without_a_list_the_name_is_typed(team, browsers):
    page = browsers.open(team.owner)
    page.goto("/admin/model/")
    expect(page.get_by_text("There is no list to pick from")).to_be_visible()

    page.get_by_label("Model name").fill(" my-model ")
    page.keyboard.press("Enter")

    expect(page.get_by_text("Saved.")).to_be_visible()
    assert ok(team.get("/model"))["name"] == "my-model"
