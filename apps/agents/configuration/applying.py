"""Makes a workspace match a file, all or nothing. A dry run does the same, and rolls back."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import transaction

from apps.agents.configuration.exporting import NAMED, Snapshot, as_text, snapshot
from apps.agents.configuration.singles import SINGLE
from apps.agents.configuration.steps import KNOWN_SETTINGS, Step, deleting, saving, settle
from apps.agents.configuration.values import Values
from apps.agents.definition import agent_values
from apps.agents.models import DEFAULT_AGENT
from apps.agents.text.mistakes import Mistake, Mistaken
from apps.agents.text.reading import Path, read
from apps.agents.text.writing import difference, write
from apps.tools.saving import changing_tools
from apps.workspaces.access import Actor
from apps.workspaces.changing import prepared_ahead
from apps.workspaces.models import Scope, Workspace
from apps.workspaces.revisions import current_workspace
from konektor.services.errors import Refusal

MOST_ENTRIES = 2_000  # All are saved in one transaction.


@dataclass(frozen=True)
class Change:
    action: str  # `create`, `change` or `delete`.
    section: str
    name: str
    new_secret: bool

    def __str__(self) -> str:
        what = f"{self.section}: {self.name}" if self.name else self.section
        return f"{self.action.title()} {what}{' (new secret)' if self.new_secret else ''}"


@dataclass
class Report:
    changes: list[Change]
    diff: str
    kept: list[str]  # What the file leaves out, and pruning would delete.

    fingerprint = ""  # Not a field, since those are the answer over REST.


def apply_configuration(
    actor: Actor,
    text: str,
    *,
    dry_run: bool = False,
    prune: bool = False,
    environment: Mapping[str, str] | None = None,
    shown: str | None = None,
) -> Report:
    """Call it outside a transaction: on SQLite, conversations wait while one is open.

    Only the command line passes `environment`. Without it, `!env` is refused. With `shown`, this
    is a dry run unless its report has that fingerprint.
    """
    actor.require(Scope.CONFIGURE)
    values = Values(read(text), environment)
    with prepared_ahead(actor.workspace, partial(_Run, actor, values, prune)) as run:
        run.apply()
        after = snapshot(current_workspace(actor.workspace.pk))
        changes = _changes(run.before, after)
        fingerprint = _fingerprint(changes, run.before, after)
        if dry_run or not changes or shown not in (None, fingerprint):
            transaction.set_rollback(True)
    kept = [] if prune else [f"{section}: {name}" for section, name in run.left_out]
    report = Report(changes, difference(as_text(run.before), as_text(after)), kept)
    report.fingerprint = fingerprint
    return report


class _Run:
    """Making one does all that needs no transaction, and `apply` the rest."""

    def __init__(self, actor: Actor, values: Values, prune: bool, workspace: Workspace) -> None:
        self.actor, self.values, self.document = actor, values, values.document
        self.before = snapshot(workspace)
        self.stored = {_identity(path): entry for path, entry in self.before.items()}
        self.sections = self.document.mapping((), self.document.value, [*SINGLE, *NAMED])
        self.wanted = self._entries()
        listed = {_identity(path) for path in self.wanted} | {("agents", DEFAULT_AGENT)}
        self.left_out = [
            path
            for path in self.before
            if path[0] in self.sections and _identity(path) not in listed
        ]
        self.going = self.left_out if prune else []
        self.steps = self._steps(workspace)

    def apply(self) -> None:
        self.actor.workspace.revise()  # The actions cache under it, and it may have been behind.
        refused = settle(self.actor, self.steps)
        if any(refusal.code == "tool_in_use" for refusal in refused.values()):
            self._release_lookups([path for path in refused if path[0] == "tools"])
            refused = settle(self.actor, {path: self.steps[path] for path in refused})
        self._report(refused)

    def _steps(self, workspace: Workspace) -> dict[Path, Step]:
        settings = {path: self._settings(path, value) for path, value in self.wanted.items()}
        if not self.sections and not self.document.mistakes:
            raise Mistaken([Mistake(1, 1, "The file is empty. Start from an export.")])
        self.document.check()
        saves = {
            path: saving(workspace, path, given, self._row(path))
            for path, given in settings.items()
            # An entry that is as it was is left alone, even if today's limits would refuse it.
            if path not in self.before or self._as_exported(path) != given
        }
        return saves | {path: deleting(path, self._row(path)) for path in self.going}

    def _entries(self) -> dict[Path, Any]:
        entries: dict[Path, Any] = {(s,): self.sections[s] for s in SINGLE if s in self.sections}
        seen = set()
        for section in NAMED:
            for name, value in self.document.mapping(
                (section,), self.sections.get(section)
            ).items():
                if (identity := _identity((section, name))) in seen:
                    self.document.note((section, name), f"“{name}” is here twice. Keep one.")
                seen.add(identity)
                entries[section, name] = value
        if len(entries) > MOST_ENTRIES:
            detail = f"A file has at most {MOST_ENTRIES:,} entries. Split it, and apply each part."
            raise Mistaken([Mistake(1, 1, detail)])
        return entries

    def _settings(self, path: Path, value: Any) -> dict[str, Any]:
        if path[0] != "agents":
            known = SINGLE[path[0]].known if path[0] in SINGLE else KNOWN_SETTINGS[path[0]]
            given = self.document.mapping(path, value, known)
            return dict(self.values.of(path, given))
        going = set(self.going)
        tools = [p[1] for p in (*self.before, *self.wanted) if p[0] == "tools" and p not in going]
        return agent_values(self.document, path, value, tools)

    def _row(self, path: Path) -> Any:
        stored = self.stored.get(_identity(path))
        return stored.row if stored else None

    def _as_exported(self, path: Path) -> Any:
        return self.values.of(path, read(write(self.before[path].settings)).value or {})

    def _release_lookups(self, paths: list[Path]) -> None:
        """A write and its look-up that change together each wait for the other."""
        # Off for that moment, so that History offers no live revision without its rules.
        loose: dict[str, Any] = {"enabled": False, "lookup": None, "rules": [], "owner_rule": ""}
        with changing_tools(self.actor) as batch:
            for path in paths:
                if (tool := self._row(path)) and tool.definition.lookup and path in self.wanted:
                    with suppress(Refusal):
                        batch.change(tool, loose)

    def _report(self, refused: dict[Path, Refusal]) -> None:
        # These mostly come from another entry's refusal.
        follows = ("unknown_tool", "unknown_profile", "unknown_agent")
        causes = {path: one for path, one in refused.items() if one.code not in follows}
        for path, refusal in (causes or refused).items():
            if refusal.code == "missing_secret":
                refusal = self._with_advice(refusal)
            self.document.note_refusal(path, refusal)
        self.document.check()

    def _with_advice(self, refusal: Refusal) -> Refusal:
        advice = (
            "Put it in this copy of the file, or use `!env` with `konektor apply`."
            if self.values.environment is None
            else "Write `!env NAME` there, and set that environment variable."
        )
        fields = {name: [*problems, advice] for name, problems in refusal.fields.items()}
        return Refusal(refusal.code, f"{refusal.detail} {advice}", fields=fields)


def _identity(path: Path) -> Path:
    """Tools and profiles are the same in any case of their names."""
    return path if path[0] == "agents" else tuple(step.strip().casefold() for step in path)


def _changes(before: Snapshot, after: Snapshot) -> list[Change]:
    old = {_identity(path): (path, entry) for path, entry in before.items()}
    changes = []
    for path, entry in after.items():
        old_path, was = old.pop(_identity(path), (None, None))
        new_secret = bool(entry.secrets) and (was is None or was.secrets != entry.secrets)
        if was is None or new_secret or (old_path, was.settings) != (path, entry.settings):
            action = "change" if was else "create"
            changes.append(Change(action, path[0], "".join(path[1:]), new_secret))
    return changes + [Change("delete", path[0], path[1], False) for path, _ in old.values()]


def _fingerprint(changes: list[Change], *snapshots: Snapshot) -> str:
    """Of all that the diff is made from, which is much quicker than making it."""
    settings = [{path: entry.settings for path, entry in each.items()} for each in snapshots]
    return hashlib.sha256(repr((changes, settings)).encode()).hexdigest()
