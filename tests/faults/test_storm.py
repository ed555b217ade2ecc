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


def test_the_judge_notices_a_konektor_that_was_broken_on_purpose(tmp_path):
    plan = Plan(cluster=False, kills=4, breaks=("claim", "doubt", "silence", "notices"), **SHORT)

    findings, _ = run(plan, tmp_path)

    assert any("arrived 2 times" in finding for finding in findings["writes"])
    assert any("is failed, and arrived" in finding for finding in findings["outcomes"])
    assert any("has no answer" in finding for finding in findings["messages"])
    assert findings["inboxes"]
