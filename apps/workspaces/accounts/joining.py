"""The page behind an invitation's link."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from apps.workspaces import invitations
from apps.workspaces.models import Invitation, Membership, User
from apps.workspaces.pages import show_refusal
from apps.workspaces.switching import switch_to
from konektor.services.errors import Missing, Refusal


class SignUpForm(forms.Form):
    name = forms.CharField(
        label="Your name", max_length=100, widget=forms.TextInput({"autocomplete": "name"})
    )
    password = forms.CharField(
        label="Choose a password",
        help_text="At least 8 characters, and not a common one.",
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = invitations.find_invitation(token)
    if invitation is None:
        return _gone(request)
    form = SignUpForm(request.POST if request.method == "POST" else None)
    try:
        member = _accept(request, invitation, form) if form.is_bound else None
    except Missing:
        return _gone(request)
    if member:
        switch_to(request, member.workspace)
        messages.success(request, f"Welcome to {member.workspace}.")
        return redirect("admin:index")
    context = {
        "invitation": invitation,
        "form": form,
        "may_sign_up": invitations.may_sign_up(invitation),
        "has_account": User.objects.filter(email=invitation.email).exists(),
        "sso": settings.KONEKTOR_SSO_NAME,
    }
    return render(request, "account/invitation.html", context)


def _accept(request: HttpRequest, invitation: Invitation, form: SignUpForm) -> Membership | None:
    user = request.user
    if isinstance(user, User):
        return invitations.accept(invitation, user) if user.email == invitation.email else None
    if not form.is_valid():
        return None
    try:
        member = invitations.sign_up(invitation, **form.cleaned_data)
    except Refusal as refusal:
        show_refusal(form, refusal)
        return None
    login(request, member.user)
    return member


def _gone(request: HttpRequest) -> HttpResponse:
    return render(request, "account/invitation_gone.html", status=404)
