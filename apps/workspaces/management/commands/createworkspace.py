import getpass
import json
import os
import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import transaction

from apps.workspaces.access import Actor
from apps.workspaces.creation import create_user, create_workspace
from apps.workspaces.keys import issue_key
from apps.workspaces.models import Scope, User
from apps.workspaces.runtime.server import migrate
from konektor.services.errors import Refusal


class Command(BaseCommand):
    help = "Create a workspace with its owner, and print an API key that has every scope."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", help="A short name, such as my-shop.")
        parser.add_argument("--owner", required=True, metavar="EMAIL")
        parser.add_argument("--name", default="", help="The name that staff see.")

    def handle(self, *, slug: str, owner: str, name: str, **_: Any) -> None:
        migrate()
        user = User.objects.filter(email=owner.strip().lower()).first()
        password = "" if user and user.email_confirmed else _ask_password()
        if user and not user.email_confirmed and not user.check_password(password):
            raise CommandError(
                f"{user.email} has an account that was made from an invitation link, perhaps by "
                "someone else. Give its password, or take it over first with "
                "`konektor changepassword` and `konektor resettwofactor`."
            )
        if user:
            self.stderr.write(f"{user.email} already has an account, and keeps its password.")
        try:
            with transaction.atomic():
                member = create_workspace(slug, user or create_user(owner, password), name)
                operator = Actor.operator(member.workspace)
                secret = issue_key(operator, name="First key", scopes=Scope.values)[1]
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        self.stdout.write(json.dumps({"workspace": member.workspace.slug, "api_key": secret}))


def _ask_password() -> str:
    if password := os.environ.get("KONEKTOR_OWNER_PASSWORD"):
        return password
    if not sys.stdin.isatty():
        raise CommandError("Set KONEKTOR_OWNER_PASSWORD, or run this in a terminal.")
    password = getpass.getpass("The owner's password: ")
    if password != getpass.getpass("Once more: "):
        raise CommandError("The two passwords differ.")
    return password
