"""Collects drafts as candidates, and sets aside those that could never be saved."""

from collections.abc import Callable
from dataclasses import replace

from apps.tools.importers.drafts import DistinctNames, Draft
from apps.tools.importers.results import Candidate, Imported, Skipped
from apps.workspaces.runtime.process import egress
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_definition
from konektor.services.executor.cutting import shorten
from konektor.services.limits import Limits

NAME_CHARACTERS = 80


class Offers:
    def __init__(self) -> None:
        self.imported = Imported([], [])
        self._names = DistinctNames(" ")
        self._operations = DistinctNames(" #")

    def add(self, operation: str, make_draft: Callable[[], Draft]) -> None:
        try:
            draft = make_draft()
            name = shorten(draft.settings["name"], NAME_CHARACTERS)
            draft.settings["name"] = self._names.claim(name)
        except Refusal as refusal:
            self.skip(operation, refusal.detail)
        else:
            self.imported.candidates.append(draft.candidate(self._operations.claim(operation)))

    def skip(self, operation: str, reason: str) -> None:
        self.imported.skipped.append(Skipped(operation, reason))


def checked(imported: Imported, limits: Limits) -> Imported:
    passed = Imported([], list(imported.skipped))
    for candidate in imported.candidates:
        try:
            _check(candidate, limits)
        except Refusal as refusal:
            passed.skipped.append(Skipped(candidate.operation, refusal.detail))
        else:
            passed.candidates.append(candidate)
    return passed


def _check(candidate: Candidate, limits: Limits) -> None:
    """As it will be saved, once staff have done what its notes ask."""
    definition = candidate.definition
    headers = [one for one in definition.headers if one.name not in candidate.needless_headers]
    if surplus := [one.name for one in headers[limits.headers :]]:
        candidate.notes.append(
            f"A tool may have {limits.headers} headers. Before saving, drop {len(surplus)} of the "
            f"API's own, such as {', '.join(surplus)}, or ask an owner to raise the limit "
            "“headers”."
        )
        limits = replace(limits, headers=len(headers))
    auth = definition.auth.model_copy(update={"client_id": "to be entered"})
    try:
        completed = definition.model_copy(update={"headers": headers, "auth": auth})
        check_definition(completed, limits, egress)
    except Refusal as refusal:
        if refusal.code != "address_refused":
            raise
        candidate.notes.append(refusal.detail)
