from argparse import ArgumentParser
from typing import Any

from allauth.mfa.models import Authenticator
from django.core.management import BaseCommand, CommandError

from apps.workspaces.models import User


class Command(BaseCommand):
    help = "Turn two-factor sign-in off for someone who has lost their phone and recovery codes."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")

    def handle(self, *, email: str, **_: Any) -> None:
        try:
            user = User.objects.get_by_natural_key(email)
        except User.DoesNotExist:
            raise CommandError(f"No account has the address {email}.") from None
        Authenticator.objects.filter(user=user).delete()
        self.stdout.write(f"{user.email} now signs in without a code.")
