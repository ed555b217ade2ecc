from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from apps.agents.configuration.exporting import export_configuration
from apps.agents.management.base import WorkspaceCommand
from apps.workspaces.access import Actor


class Command(WorkspaceCommand):
    help = "Write a workspace's settings, tools and agents as YAML, without secrets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="Else it is printed.")

    def act(self, actor: Actor, options: dict[str, Any]) -> None:
        text = export_configuration(actor)
        if options["output"]:
            options["output"].write_bytes(text.encode())
        else:
            self.stdout.write(text)
