"""Collects drafts: those that pass a tool's checks become candidates, and the rest say why not."""

from collections.abc import Callable
from dataclasses import replace

from apps.tools.importers.drafts import DistinctNames, Draft
from apps.tools.importers.results import Candidate, Imported, Skipped
from apps.workspaces.runtime.process import egress
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_definition
from konektor.services.executor.cutting import shorten
from konektor.services.executor.parsing import parse_definition
from konektor.services.limits import Limits

NAME_CHARACTERS = 80


class Offers:
    def __init__(self, limits: Limits) -> None:
        self.imported = Imported([], [])
        self._limits = limits
        self._names = DistinctNames(" ")
        self._operations = DistinctNames(" #")

    def add(self, operation: str, make_draft: Callable[[], Draft]) -> None:
        try:
            draft = make_draft()
            name = shorten(draft.settings["name"], NAME_CHARACTERS)
            draft.settings["name"] = self._names.claim(name)
            candidate = draft.candidate(self._operations.claim(operation))
            self._check(draft, candidate)
        except Refusal as refusal:
            self.skip(operation, refusal.detail)
        else:
            self.imported.candidates.append(candidate)

    def skip(self, operation: str, reason: str) -> None:
        self.imported.skipped.append(Skipped(operation, reason))

    def _check(self, draft: Draft, candidate: Candidate) -> None:
        """As it will be saved, once staff have done what its notes ask."""
        tool = draft.fill({})
        tool["headers"] = [h for h in tool["headers"] if h["name"] not in draft.headers_to_drop]
        if "token_url" in tool.get("auth", {}):
            tool["auth"]["client_id"] = "to be entered"
        limits = self._limits
        if draft.headers_to_drop:
            limits = replace(limits, headers=len(tool["headers"]))
        try:
            check_definition(parse_definition(tool), limits, egress)
        except Refusal as refusal:
            if refusal.code != "address_refused":
                raise
            candidate.notes.append(refusal.detail)
