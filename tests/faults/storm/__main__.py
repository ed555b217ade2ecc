"""`make faults`. docs/fault-run.md describes the run."""

import argparse
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.faults.storm.judge import CRITERIA
from tests.faults.storm.run import Plan, run
from tests.faults.storm.sabotage import BREAKS

SHOWN_FINDINGS = 5


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.storm")
    parser.add_argument("--only", choices=["cluster", "single"])
    for name in ("seed", "rounds", "kills", "writes"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Plan, name))
    parser.add_argument("--quick", action="store_true", help="Leases of 2 seconds.")
    parser.add_argument("--break", dest="breaks", choices=BREAKS, action="append", default=[])
    options = vars(parser.parse_args())
    kinds = [only] if (only := options.pop("only")) else ["cluster", "single"]
    with ProcessPoolExecutor(len(kinds)) as pool:
        passed = list(pool.map(_run_and_print, kinds, [options] * len(kinds)))
    sys.exit(0 if all(passed) else 1)


def _run_and_print(kind, options):
    folder, started = Path(tempfile.mkdtemp(prefix=f"konektor-faults-{kind}-")), time.monotonic()
    print(f"{kind}: seed {options['seed']}, logs in {folder}", flush=True)
    plan = Plan(kind == "cluster", **options)
    findings, figures = run(plan, folder, lambda text: print(f"{kind}: {text}", flush=True))
    lines = [f"\n{kind}, after {time.monotonic() - started:.0f} s"]
    lines += [f"  {value:>8,}  {name}" for name, value in sorted(figures.items())]
    for name, found in findings.items():
        lines.append(f"  {f'FAILS ({len(found)})' if found else 'holds':>8}  {CRITERIA[name]}")
        lines += [f"              {finding}" for finding in found[:SHOWN_FINDINGS]]
    if too_few := figures["writes"] < plan.writes:
        lines.append(f"  FAILS: fewer than {plan.writes:,} writes arrived.")
    print("\n".join(lines), flush=True)
    if passed := not (too_few or any(findings.values())):
        shutil.rmtree(folder)
    return passed


if __name__ == "__main__":
    main()
