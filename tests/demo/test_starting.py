"""Starting the demo, stopping it, and starting it again."""

import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from scripts.demo_process import DidNotStart, running_demo
from tests.demo.visitors import api_of, shop_of
from tests.support.api import ok
from tests.support.fake_model import FakeModel, use


def test_later_starts_carry_on_where_it_stopped(tmp_path):
    with running_demo(tmp_path) as first:
        api = api_of(first)
        [card] = api.say("Order a mug to Berlin")["approvals"]
        [stock] = [tool for tool in api.all("/tools") if tool["name"] == "Check stock"]
        ok(api.patch(f"/tools/{stock['id']}", {"description": "Edited by staff."}))
    assert first.process.returncode == 0
    assert "Traceback" not in (tmp_path / "log").read_text()

    with running_demo(tmp_path) as second, shop_of(second, tmp_path) as shop:
        assert second.printed["Password"] == first.printed["Password"]
        ok(api_of(second).approve(card))
        assert len(ok(shop.get("/ledger"))["entries"]) == 1

    shop_port = urlsplit(second.printed["Shop API"]).port
    with socket.create_server(("127.0.0.1", shop_port)), running_demo(tmp_path) as third:
        api = api_of(third)
        assert "39 in stock" in api.say("Any mugs left?")["replies"][0]["text"]
        assert ok(api.get(f"/tools/{stock['id']}"))["description"] == "Edited by staff."


def test_a_taken_port_names_the_fix(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(DidNotStart, match=r"already in use\. Choose another: make demo PORT=8001"),
        running_demo(tmp_path, taken.getsockname()[1]),
    ):
        pass


def test_two_demos_do_not_share_a_folder(demo, tmp_path):
    (tmp_path / "demo").symlink_to(demo.home / "demo")

    with pytest.raises(DidNotStart, match="already running"), running_demo(tmp_path):
        pass


def test_a_named_server_answers_in_place_of_the_stand_in(tmp_path):
    with FakeModel() as model:
        variables = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "local-key"}
        with (
            pytest.raises(DidNotStart, match="KONEKTOR_DEMO_MODEL"),
            running_demo(tmp_path, **variables),
        ):
            pass

        model.on("GET", "/v1/models", {"data": [{"id": "first"}, {"id": "second"}]})
        with running_demo(tmp_path, **variables) as demo:
            assert api_of(demo).say("Hello")["replies"] == [{"text": "Done: Hello"}]
            assert demo.printed["Model"] == f"first at {model.url}/v1"
        assert model.requests("POST")[0].headers["authorization"] == "Bearer local-key"

    with running_demo(tmp_path) as demo:
        assert "stand-in" in demo.printed["Model"]


def test_a_model_that_staff_chose_is_kept(tmp_path):
    with FakeModel() as model:
        with running_demo(tmp_path, KONEKTOR_EGRESS_ALLOW=model.address) as demo:
            chosen = {"base_url": f"{model.url}/v1", "api_key": "any", "name": "theirs"}
            ok(api_of(demo).put("/model", chosen))

        with running_demo(tmp_path, KONEKTOR_EGRESS_ALLOW=model.address) as demo:
            assert demo.printed["Model"] == f"theirs at {model.url}/v1"


def test_the_real_model_check_passes_only_after_a_tool_call(pytestconfig):
    def check(model):
        command = [sys.executable, "-m", "scripts.real_model", "--url", f"{model.url}/v1"]
        return subprocess.run(
            [*command, "--model", "m"], cwd=pytestconfig.rootpath, capture_output=True, text=True
        )

    with FakeModel() as model:
        model.will(use("check_stock", {"product": "mug"}), "We have 40.", "I suppose so.")
        with_tool, without = check(model), check(model)

    assert (with_tool.returncode, without.returncode) == (0, 1)
    assert 'Check stock {"product": "mug"}: succeeded' in with_tool.stdout
    assert "did not use the tool" in without.stderr
