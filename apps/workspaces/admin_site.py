from django.contrib.auth.forms import AuthenticationForm as PlainAuthenticationForm
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import URLPattern
from unfold.forms import AuthenticationForm
from unfold.sites import UnfoldAdminSite

from apps.workspaces import pages
from apps.workspaces.models import User
from apps.workspaces.signed_in import find_actor


class SignInForm(AuthenticationForm):  # type: ignore[misc]
    error_messages = PlainAuthenticationForm.error_messages

    def confirm_login_allowed(self, user: User) -> None:
        if not user.memberships.exists():
            raise ValidationError("This account belongs to no workspace. Ask an owner to add it.")


class Site(UnfoldAdminSite):  # type: ignore[misc]
    """Membership alone opens the admin."""

    login_form = SignInForm

    def has_permission(self, request: HttpRequest) -> bool:
        return find_actor(request) is not None

    def extra_urls(self) -> list[URLPattern]:
        return pages.urls
