"""Each feature through an interface that people use, at a usual size and at ten times that.

A case takes a stage and a size, prepares what it needs, and gives the work to be timed.
"""

from collections.abc import Callable
from typing import NamedTuple

from tests.benchmarks import features_of_calls as calls
from tests.benchmarks import features_of_data as data
from tests.benchmarks import features_of_setup as setup
from tests.benchmarks.timing import once, repeated, row, table


class Case(NamedTuple):
    feature: str
    interface: str
    size: int
    unit: str  # Empty where nothing can grow.
    prepare: Callable
    measure: Callable = repeated
    stage: str = "small"


CASES = [
    Case("Read turn", "REST", 200, "characters", calls.read_turn),
    Case("Read turn", "widget", 200, "characters", calls.widget_turn),
    Case("Approval turn", "REST", 1, "", calls.approval_by_rest),
    Case("Approval turn", "inbox", 1, "", calls.approval_in_inbox),
    Case("Gateway call", "REST", 20, "records", calls.call_by_rest),
    Case("Gateway call", "MCP", 20, "records", calls.call_by_mcp),
    Case("List tools", "MCP", 10, "tools", calls.list_by_mcp),
    Case("Ownership on a list", "REST", 100, "records", calls.ownership),
    Case("Masks", "REST", 100, "records", calls.masks),
    Case("Rules, all tried", "REST", 5, "rules", calls.rules),
    Case("SOAP call", "REST", 20, "records", calls.soap),
    Case("OAuth call, token kept", "REST", 1, "", calls.oauth_kept),
    Case("OAuth call, token fetched", "REST", 1, "", calls.oauth_fetched),
    Case("Code tool that computes", "REST", 1_000, "steps", calls.code_computing),
    Case("Code tool that calls tools", "REST", 2, "calls", calls.code_calling),
    Case("Turn, until its webhooks arrive", "REST", 1, "receiver", calls.webhooks),
    Case("Import cURL", "REST", 8, "fields", setup.curl),
    Case("Import OpenAPI as JSON", "REST", 50, "operations", setup.openapi_json),
    Case("Import OpenAPI as YAML", "admin", 50, "operations", setup.openapi_yaml),
    Case("Import WSDL", "REST", 20, "operations", setup.wsdl),
    Case("Import: save the tools", "admin", 10, "tools", setup.save_import, once),
    Case("Save a tool", "REST", 8, "parameters", setup.save_by_rest),
    Case("Test a tool", "REST", 8, "parameters", setup.try_by_rest),
    Case("Open a tool", "admin", 8, "parameters", setup.open_form),
    Case("Save a tool", "admin", 8, "parameters", setup.save_form),
    Case("Test a tool", "admin", 8, "parameters", setup.try_form),
    Case("List tools", "admin", 10, "tools", setup.list_page),
    Case("Export configuration", "REST", 10, "tools", setup.export_by_rest),
    Case("Export configuration", "command", 10, "tools", setup.export_by_command, once),
    Case("Apply configuration", "REST", 10, "changed tools", setup.apply_by_rest, once),
    Case("Apply configuration", "command", 10, "changed tools", setup.apply_by_command, once),
    Case("CSV of calls", "admin", 2_000, "calls", data.csv_page, once, "full"),
    Case("Customer export", "REST", 10, "conversations", data.export, repeated, "full"),
    Case("Customer erasure", "REST", 10, "conversations", data.erase, once, "full"),
]


def run(bench):
    columns = ("Feature", "Through", "Usual input", "ms", "CPU ms", "Tenfold: ms", "CPU ms")
    table("Features", *columns)
    for case in CASES:
        if bench.wants(case.feature):
            stage = getattr(bench, case.stage)
            usual = measure(stage, case, case.size)
            tenfold = measure(stage, case, case.size * 10) if case.unit else ("", "")
            size = f"{case.size:,} {case.unit}" if case.unit else ""
            row(case.feature, case.interface, size, *usual, *tenfold)


def measure(stage, case, size):
    timing = case.measure(stage, case.prepare(stage, size))
    stage.tidy()
    return timing
