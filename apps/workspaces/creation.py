import secrets

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.text import slugify

from apps.workspaces import audit, outbox
from apps.workspaces.access import Actor
from apps.workspaces.models import Membership, Role, User, Workspace
from apps.workspaces.runtime import locks
from konektor.services.errors import Refusal


def create_user(email: str, password: str, name: str = "", *, confirmed: bool = True) -> User:
    user = User(email=email.strip().lower(), name=name, email_confirmed=confirmed)
    user.set_password(password)
    locks.take_turns("account", user.email)  # So that the check below sees a racing sign-up.
    try:
        user.full_clean()
        validate_password(password, user)
    except ValidationError as error:
        raise Refusal("invalid", " ".join(error.messages)) from None
    user.save()
    return user


@transaction.atomic
def create_workspace(slug: str, owner: User, name: str = "") -> Membership:
    slug = slug.strip().lower()
    workspace = Workspace(slug=slug, name=name or slug)
    try:
        workspace.full_clean(exclude=["chosen_limits"])
    except ValidationError as error:
        raise Refusal("invalid", " ".join(error.messages), field="slug") from None
    workspace.save()
    member = Membership.objects.create(workspace=workspace, user=owner, role=Role.OWNER)
    audit.record(Actor.of_member(member), "created", workspace)
    outbox.workspace_created.emit(workspace)
    return member


def free_slug(name: str) -> str:
    """A short name made from the one that staff see."""
    slug = slugify(name)[:40].strip("-") or "workspace"
    taken = Workspace.objects.filter(slug=slug).exists()
    return f"{slug}-{secrets.token_hex(3)}" if taken else slug
