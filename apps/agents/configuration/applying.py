"""Makes a workspace match a file, all or nothing. A dry run does the same, and rolls back."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import transaction

from apps.agents.configuration.exporting import NAMED, Snapshot, as_text, snapshot
from apps.agents.configuration.singles import SINGLE
from apps.agents.configuration.steps import DELETE, KNOWN_SETTINGS, SAVE
from apps.agents.configuration.values import Values
from apps.agents.definition import agent_values
from apps.agents.models import DEFAULT_AGENT
from apps.agents.text.mistakes import Mistake, Mistaken
from apps.agents.text.reading import Path, read
from apps.agents.text.writing import difference, write
from apps.tools.saving import change_tool
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from konektor.services.errors import Refusal

MOST_ENTRIES = 2_000  # All are saved in one transaction.

Steps = dict[Path, Callable[[], object]]


@dataclass(frozen=True)
class Change:
    action: str  # `create`, `change` or `delete`.
    section: str
    name: str
    new_secret: bool

    def __str__(self) -> str:
        what = f"{self.section}: {self.name}" if self.name else self.section
        return f"{self.action.title()} {what}{' (new secret)' if self.new_secret else ''}"


@dataclass(frozen=True)
class Report:
    changes: list[Change]
    diff: str
    kept: list[str]  # What the file leaves out, and pruning would delete.

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.changes, self.diff)).encode()).hexdigest()


def apply_configuration(
    actor: Actor,
    text: str,
    *,
    dry_run: bool = False,
    prune: bool = False,
    environment: Mapping[str, str] | None = None,
) -> Report:
    """Only the command line passes `environment`. Without it, `!env` is refused."""
    actor.require(Scope.CONFIGURE)
    values = Values(read(text), environment)
    with transaction.atomic():  # On SQLite conversations wait too, so no text is handled here.
        actor.workspace.revise()  # Other changes wait from here on.
        run = _Run(actor, values, prune)
        run.apply()
        after = snapshot(actor.workspace)
        changes = _changes(run.before, after)
        if dry_run or not changes:
            transaction.set_rollback(True)
    kept = [] if prune else [f"{section}: {name}" for section, name in run.left_out]
    return Report(changes, difference(as_text(run.before), as_text(after)), kept)


class _Run:
    def __init__(self, actor: Actor, values: Values, prune: bool) -> None:
        self.actor, self.values, self.document, self.prune = actor, values, values.document, prune
        self.before = snapshot(actor.workspace)
        self.stored = {_identity(path): entry for path, entry in self.before.items()}
        self.sections = self.document.mapping((), self.document.value, [*SINGLE, *NAMED])
        self.wanted = self._entries()
        listed = {_identity(path) for path in self.wanted} | {("agents", DEFAULT_AGENT)}
        self.left_out = [
            path
            for path in self.before
            if path[0] in self.sections and _identity(path) not in listed
        ]

    def apply(self) -> None:
        settings = {path: self._settings(path, value) for path, value in self.wanted.items()}
        if not self.sections and not self.document.mistakes:
            raise Mistaken([Mistake(1, 1, "The file is empty. Start from an export.")])
        self.document.check()
        saves = {path: step for path in settings if (step := self._save(path, settings[path]))}
        deletes: Steps = {
            path: partial(DELETE[path[0]], self.actor, self.before[path].row)
            for path in (self.left_out if self.prune else ())
        }
        order = [*SINGLE, *NAMED]
        steps = dict(sorted(saves.items(), key=lambda step: order.index(step[0][0]))) | deletes
        refused = self._settle(steps)
        if any(refusal.code == "tool_in_use" for refusal in refused.values()):
            self._release_lookups([path for path in refused if path[0] == "tools"])
            refused = self._settle({path: steps[path] for path in refused})
        self._report(refused)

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
        going = self.left_out if self.prune else []
        tools = [p[1] for p in (*self.before, *self.wanted) if p[0] == "tools" and p not in going]
        return agent_values(self.document, path, value, tools)

    def _save(self, path: Path, settings: dict[str, Any]) -> Callable[[], object] | None:
        # An entry that is as it was is left alone, even if today's limits would refuse it.
        if path in self.before and self._as_exported(path) == settings:
            return None
        if path[0] in SINGLE:
            return partial(SINGLE[path[0]].save, self.actor, settings)
        settings = settings | {"slug" if path[0] == "agents" else "name": path[1]}
        stored = self.stored.get(_identity(path))
        return partial(SAVE[path[0]], self.actor, settings, stored.row if stored else None)

    def _as_exported(self, path: Path) -> Any:
        return self.values.of(path, read(write(self.before[path].settings)).value or {})

    def _settle(self, steps: Steps) -> dict[Path, Refusal]:
        """Tries what was refused again while anything succeeds, which finds an order that works.

        A write waits for its look-up, a new tool for the room that a deleted one leaves.
        """
        refused: dict[Path, Refusal] = {}
        for path, step in steps.items():
            try:
                with transaction.atomic():
                    step()
            except Refusal as refusal:
                refused[path] = refusal
        if 0 < len(refused) < len(steps):
            return self._settle({path: steps[path] for path in refused})
        return refused

    def _release_lookups(self, paths: list[Path]) -> None:
        """A write and its look-up that change together each wait for the other."""
        for path in paths:
            stored = self.stored.get(_identity(path))
            if stored and stored.row.definition.lookup and path in self.wanted:
                # Off for that moment, so that History offers no live revision without its rules.
                loose: dict[str, Any] = {
                    "enabled": False,
                    "lookup": None,
                    "rules": [],
                    "owner_rule": "",
                }
                with suppress(Refusal):
                    change_tool(self.actor, stored.row, loose)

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
