from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.workspaces.access import Actor
from apps.workspaces.models import Workspace
from apps.workspaces.runtime.server import migrate
from konektor.services.errors import Refusal


class WorkspaceCommand(BaseCommand):
    """Acts in one workspace, as the operator."""

    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="The workspace's short name, such as my-shop.")

    def handle(self, *, slug: str, **options: Any) -> None:
        migrate()
        workspace = Workspace.objects.filter(slug=slug.strip().lower()).first()
        if workspace is None:
            raise CommandError(f"There is no workspace “{slug}”. Check it, and KONEKTOR_HOME.")
        try:
            self.act(Actor.operator(workspace), options)
        except Refusal as refusal:
            raise CommandError(f"Nothing was changed.\n{refusal.detail}") from None
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}.") from None

    def act(self, actor: Actor, options: dict[str, Any]) -> None:
        raise NotImplementedError
