import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from apps.agents.configuration.applying import apply_configuration
from apps.agents.management.base import WorkspaceCommand
from apps.agents.text.reading import decoded
from apps.workspaces.access import Actor


class Command(WorkspaceCommand):
    help = "Make a workspace match a file from `konektor export`, all or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="Only show what would change.")
        parser.add_argument("--prune", action="store_true", help="Delete what the file leaves out.")

    def act(self, actor: Actor, options: dict[str, Any]) -> None:
        text, dry_run = decoded(options["file"].read_bytes()), options["dry_run"]
        report = apply_configuration(
            actor, text, dry_run=dry_run, prune=options["prune"], environment=os.environ
        )
        if report.diff:
            self.stdout.write(f"{report.diff}\n")
        for change in report.changes:
            self.stdout.write(str(change))
        for name in report.kept:
            self.stdout.write(f"Keep {name} (not in the file; --prune deletes it)")
        if not report.changes:
            self.stdout.write("Nothing to change.")
        else:
            self.stdout.write("Dry run: nothing was changed." if dry_run else "Applied.")
