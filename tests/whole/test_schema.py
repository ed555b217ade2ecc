"""Schemathesis sends each operation good and bad requests, made from the API's own schema."""

import os

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies
from schemathesis import GenerationMode
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.support.api import ok
from tests.whole.routes import parts_of

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", 8))
CHECKS = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
BOUNDED = hypothesis.settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[hypothesis.Phase.generate],
    suppress_health_check=list(hypothesis.HealthCheck),
)


def operations_of(team):
    """Reads first and deletions last, so that the ids stay real for as long as they can."""
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    document = ok(team.get(f"{team.url}/api/schema"))
    schema = schemathesis.openapi.from_dict(document, config=config)
    found = [result.ok() for result in schema.get_all_operations()]
    last = ("delete", "erase")
    return sorted(found, key=lambda o: (o.method != "get", any(w in o.label.lower() for w in last)))


def cases_of(operation, ids):
    cases = []
    real = parts_of(operation.path, ids)
    good = operation.as_strategy(**({"path_parameters": real} if real else {}))
    any_id = operation.as_strategy()
    bad = operation.as_strategy(GenerationMode.NEGATIVE)

    @BOUNDED
    @hypothesis.given(strategies.one_of(good, any_id, bad))
    def collect(case):
        cases.append(case)

    collect()
    return cases


def fault_in(case, session, url):
    answer = case.call(base_url=url, session=session, allow_redirects=False, timeout=60)
    if answer.status_code == 500:
        return "500"
    try:
        case.validate_response(answer, checks=CHECKS)
    except FailureGroup as group:
        return str(group.exceptions[0])[:600]
    return None


@pytest.mark.filterwarnings("ignore:Do not use the `random` module")  # Schemathesis does.
def test_no_request_gets_a_500_or_an_answer_off_the_schema(team, ids, cut_off):
    faults = {}
    with requests.Session() as session:
        session.trust_env = False
        session.headers["X-API-Key"] = team.key
        for operation in operations_of(team):
            for case in cases_of(operation, ids):
                if fault := fault_in(case, session, team.url):
                    sent = f"{case.formatted_path} {case.query!a} {case.body!a}"
                    faults.setdefault(operation.label, f"{sent[:600]}\n{fault}")
    assert not faults, "\n\n".join(f"{label}: {fault}" for label, fault in faults.items())
