"""How long a customer waits while the server does something big."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import features_of_data as data
from tests.benchmarks import features_of_setup as setup
from tests.benchmarks.timing import milliseconds, once, row, table

PAUSE_SECONDS = 0.05


def run(bench):
    title = "A read turn beside a slow job"
    table(title, "Job", "Its ms", "CPU ms, with the turns", "Turn, ms", "Slowest turn, ms")
    operations, tools = bench.scaled(2_000, least=200), bench.scaled(200, least=20)
    calls = bench.scaled(50_000, least=5_000)
    for name, stage_name, prepare, size in (
        ("None", "small", lambda *_: lambda: time.sleep(2), 0),
        (f"Import {operations:,} OpenAPI operations", "small", setup.openapi_json, operations),
        (f"Import {operations // 4:,} WSDL operations", "small", setup.wsdl, operations // 4),
        (f"Save {tools} imported tools", "small", setup.save_import, tools),
        (f"Apply a file that changes {tools} tools", "small", setup.apply_by_rest, tools),
        (f"Export {calls:,} calls as CSV", "full", data.csv_by_rest, calls),
        ("Export a customer with 100 conversations", "full", data.export_by_email, "leaving"),
        ("Erase a customer with 100 conversations", "full", data.erase_by_email, "leaving"),
    ):
        if bench.wants(name):
            stage = getattr(bench, stage_name)
            job, turns = beside(stage, prepare(stage, size))
            row(name, *job, statistics.median(turns), max(turns))
            stage.tidy()


def beside(stage, job):
    """The job's timing, and the milliseconds of each turn that ran meanwhile."""
    stage.read_turn()
    turns = []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(once, stage, job)
        while not turns or not running.done():
            time.sleep(PAUSE_SECONDS)
            turns.append(milliseconds(stage.read_turn))
    return running.result(), turns
