"""Cases in which staff set things up."""

import json
from functools import partial

import yaml

from tests.benchmarks import inputs
from tests.benchmarks.pages import fetch
from tests.benchmarks.stage import unique
from tests.support.api import ok
from tests.support.tool_form import TOOLS, ToolForm

IMPORT = "/admin/tools/import/"


def add_tools(stage, count):
    for n in range(count):
        stage.add(inputs.refund_tool(stage.shop, f"Refund {n}"))


def _import(stage, format, text, tools):
    def work():
        imported = ok(stage.api.post("/imports", {"format": format, "text": text}))
        assert len(imported["tools"]) == tools, imported["skipped"]

    return work


def curl(stage, size):
    return _import(stage, "curl", inputs.curl(size), 1)


def openapi_json(stage, size):
    return _import(stage, "openapi", json.dumps(inputs.openapi(size)), size)


def wsdl(stage, size):
    return _import(stage, "wsdl", inputs.wsdl(size), size)


def _preview(stage, text):
    return ok(stage.owner.post(IMPORT, data={"format": "openapi"}, files={"file": text.encode()}))


def openapi_yaml(stage, size):
    without_aliases = json.loads(json.dumps(inputs.openapi(size)))
    return partial(_preview, stage, yaml.dump(without_aliases, Dumper=yaml.CSafeDumper))


def save_import(stage, size):
    preview = _preview(stage, json.dumps(inputs.openapi(size)))
    picks = [
        {name: each[name] for name in ("operation", "name", "description")} | {"choices": {}}
        for each in preview["operations"]
    ]
    form = {"source": preview["source"], "picked": json.dumps({"picks": picks})}
    form |= {"auth_kind": "none", "base_url": stage.shop}
    return lambda: ok(stage.owner.post(IMPORT, data=form))


def save_by_rest(stage, size):
    address = f"/tools/{stage.add(inputs.wide_tool(stage.shop, size))['id']}"
    return lambda: ok(stage.api.patch(address, {"description": unique()}))


def try_by_rest(stage, size):
    tool = inputs.wide_tool(stage.shop, size)
    body = {"tool": tool, "arguments": {each["name"]: "x" for each in tool["parameters"]}}

    def work():
        assert ok(stage.api.post("/tools/test", body))["passed"]

    return work


def _form(stage, size):
    return ToolForm(stage.owner, stage.add(inputs.wide_tool(stage.shop, size)))


def open_form(stage, size):
    return partial(fetch, stage.owner, _form(stage, size).url)


def save_form(stage, size):
    form = _form(stage, size)

    def work():
        form.save({"description": unique()})
        form.texts["revision"] = str(int(form.texts["revision"]) + 1)

    return work


def try_form(stage, size):
    form = _form(stage, size)
    samples = {f"sample.field{n}": "x" for n in range(size)}

    def work():
        assert "Passed" in (result := form.result(samples)), result

    return work


def list_page(stage, size):
    add_tools(stage, size)
    return partial(fetch, stage.owner, TOOLS)


def export_by_rest(stage, size):
    add_tools(stage, size)
    return lambda: ok(stage.api.get("/configuration"))


def export_by_command(stage, size):
    add_tools(stage, size)
    return partial(stage.command, "export", "shop")


def _changed_file(stage, size):
    return export_by_rest(stage, size)()["text"].replace("For the benchmark.", unique())


def apply_by_rest(stage, size):
    body = {"text": _changed_file(stage, size)}
    return lambda: ok(stage.api.post("/configuration", body))


def apply_by_command(stage, size):
    file = stage.home / "shop.yaml"
    file.write_text(_changed_file(stage, size))
    return partial(stage.command, "apply", "shop", file)
