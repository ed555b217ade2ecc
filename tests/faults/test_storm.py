"""Short fault runs. `make faults` makes the long ones."""

from tests.faults.storm.judge import CRITERIA
from tests.faults.storm.run import Plan, run

SHORT = {"seed": 7, "rounds": 1, "writes": 60, "quick": True}


def test_a_cluster_loses_nothing(tmp_path):
    findings, figures = run(Plan(cluster=True, kills=5, **SHORT), tmp_path)

    assert findings == {name: [] for name in CRITERIA}
    assert figures["writes"] >= 60 and figures["kills"] == 5


def test_one_process_loses_nothing(tmp_path):
    findings, figures = run(Plan(cluster=False, kills=3, **SHORT), tmp_path)

    assert findings == {name: [] for name in CRITERIA}
    assert figures["writes"] >= 60 and figures["full disks"] == 1
