"""Times Konektor from outside, and prints Markdown tables. It needs Linux, for /proc.

Everything runs on loopback, in throwaway folders that grow to about 3 GB.
"""

import argparse
import os
import platform
import signal
import sys
import time
from pathlib import Path

from tests.benchmarks import features, pages, slow_jobs, targets
from tests.benchmarks.stage import Bench

SUITES = {
    "targets": targets.run,
    "pages": pages.run,
    "features": features.run,
    "slow-jobs": slow_jobs.run,
}


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Of {', '.join(SUITES)}.")
    parser.add_argument("--postgres", action="store_true", help="On a throwaway PostgreSQL.")
    parser.add_argument("--scale", type=float, default=1, help="0.1 is a tenth of the load.")
    parser.add_argument("--only", default="", help="Only the rows whose name holds this text.")
    parser.add_argument("--corpus", type=Path, help="Instead, import this folder of real files.")
    options = parser.parse_args()
    if unknown := set(options.names) - SUITES.keys():
        parser.error(f"There is no benchmark {unknown.pop()}. There are: {', '.join(SUITES)}.")
    if not 0 < options.scale <= 1:
        parser.error("--scale is above 0, and at most 1.")
    return options


def describe_machine(options):
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    print(
        f"{os.cpu_count()} cores of {next(names, platform.machine())}, load average "
        f"{os.getloadavg()[0]:.1f}, Python {platform.python_version()}, "
        f"{'PostgreSQL' if options.postgres else 'SQLite'}, scale {options.scale:g}. "
        "Times are medians. CPU is that of Konektor's own processes, without PostgreSQL's."
    )


def main():
    options, started = read_options(), time.monotonic()
    if options.corpus:
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        from tests.benchmarks import corpus  # Only this one loads Konektor into the runner.

        corpus.run(options.corpus)
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the servers are stopped.
    sys.stdout.reconfigure(line_buffering=True)
    describe_machine(options)
    with Bench(options) as bench:
        for name in options.names or SUITES:
            SUITES[name](bench)
    print(f"\nThat took {time.monotonic() - started:.0f} s.")


main()
