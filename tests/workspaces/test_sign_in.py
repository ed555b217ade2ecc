import pytest
from allauth.mfa.models import Authenticator
from django.core.management import call_command

from apps.workspaces.fields import cipher
from tests.support.people_pages import app_code
from tests.support.team import PASSWORD

NEW_PASSWORD = "another long pass phrase"
THROTTLED = "Too many wrong tries"


@pytest.mark.parametrize("field", ["username", "login"])
def test_the_address_is_taken_under_either_name_however_it_is_typed(team, visitor, field):
    person = visitor()
    assert 'name="username"' in person.get("/admin/login/").text
    typed = {field: f" {team.owner.email.upper()} ", "password": PASSWORD}
    assert person.post("/admin/login/", **typed).headers["location"] == "/admin/"
    assert person.is_in


@pytest.mark.parametrize("address", ["", "nobody@shop.example", "a\x00@b.example", "x" * 5000])
def test_a_bad_address_gets_the_form_again(team, visitor, address):
    page = visitor().sign_in(address)
    assert page.status_code == 200
    assert 'role="alert"' in page.text


def test_sign_in_leads_only_to_our_own_pages(team, visitor):
    form = {"username": team.owner.email, "password": PASSWORD}
    assert visitor().post("/admin/login/", next="/inbox/", **form).headers["location"] == "/inbox/"
    away = visitor().post("/admin/login/", next="https://elsewhere.example/", **form)
    assert away.headers["location"] == "/admin/"


def test_a_guesser_is_stopped_and_locks_nobody_else_out(team, visitor):
    guesser = visitor()
    for _ in range(5):
        assert "do not match" in guesser.sign_in(team.owner.email, "wrong").text

    assert THROTTLED in guesser.sign_in(team.owner.email.upper()).text
    assert not guesser.is_in
    assert visitor(team.new_member()).is_in
    assert visitor(team.owner, headers={"X-Forwarded-For": "192.0.2.7"}).is_in


def test_signing_in_often_is_not_guessing(team, visitor):
    assert all(visitor(team.owner).is_in for _ in range(7))


def test_a_form_needs_its_token_and_our_origin(team, visitor):
    owner = visitor(team.owner)
    form = {"name": "Taken", "time_zone": "UTC"}
    without = owner.http.post("/admin/settings/", data=form)
    owner.http.headers["Origin"] = "https://elsewhere.example"

    assert (without.status_code, owner.post("/admin/settings/", **form).status_code) == (403, 403)
    assert "Nothing was saved" in without.text
    assert team.get("/workspace").json()["name"] == "Test shop"


def test_an_unknown_host_is_refused_with_the_fix(visitor):
    page = visitor().get("/admin/login/", headers={"Host": "elsewhere.example"})
    assert page.status_code == 400
    assert "KONEKTOR_URL" in page.text


def test_there_is_no_sign_up_without_an_invitation(team, visitor):
    stranger = visitor()
    page = stranger.post("/admin/signup/", email="new@shop.example", password1=PASSWORD)
    assert "You need an invitation" in page.text
    assert stranger.sign_in("new@shop.example").status_code == 200


def test_signing_out_takes_a_post(team, visitor):
    owner = visitor(team.owner)
    owner.get("/admin/logout/")
    assert owner.is_in
    assert owner.post("/admin/logout/").headers["location"] == "/admin/login/"
    assert not owner.is_in


def test_a_changed_password_ends_the_other_sessions(team, visitor):
    here, there = visitor(team.owner), visitor(team.owner)
    new = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    assert here.post("/admin/account/password/", oldpassword="wrong", **new).status_code == 200
    assert here.post("/admin/account/password/", oldpassword=PASSWORD, **new).status_code == 302

    assert (here.is_in, there.is_in) == (True, False)
    assert visitor().sign_in(team.owner.email, NEW_PASSWORD).status_code == 302


def test_with_two_factor_a_password_alone_opens_nothing(team, visitor):
    key, _ = visitor(team.owner).turn_two_factor_on()
    person = visitor(team.owner)
    for page in ["/admin/", "/inbox/", "/admin/account/two-factor/off/", "/admin/account/codes/"]:
        assert person.get(page).headers["location"].startswith("/admin/login/")

    code = app_code(key, ahead=30)
    assert person.post("/admin/login/code/", code=f"{code[:3]} {code[3:]}").status_code == 302
    assert person.is_in
    assert "used already" in visitor(team.owner).post("/admin/login/code/", code=code).text


def test_a_recovery_code_works_once(team, visitor):
    _, codes = visitor(team.owner).turn_two_factor_on()
    first, second = visitor(team.owner), visitor(team.owner)
    for person in first, second:
        person.post("/admin/login/code/", code=codes[0])
    assert (first.is_in, second.is_in) == (True, False)


def test_codes_cannot_be_guessed(team, visitor):
    key, _ = visitor(team.owner).turn_two_factor_on()
    for _ in range(5):
        visitor(team.owner).post("/admin/login/code/", code="wrong")
    late = visitor(team.owner).post("/admin/login/code/", code=app_code(key, ahead=30))
    assert THROTTLED in late.text


def test_two_factor_secrets_are_encrypted_at_rest(team, visitor):
    key, _ = visitor(team.owner).turn_two_factor_on()
    stored = dict(Authenticator.objects.filter(user=team.owner).values_list("type", "data"))
    assert cipher().decrypt(stored["totp"]["secret"]).decode() == key
    assert cipher().decrypt(stored["recovery_codes"]["seed"])


def test_two_factor_is_turned_off_by_its_user_or_the_operator(team, visitor):
    member = team.new_member()
    person = visitor(member)
    person.turn_two_factor_on()
    visitor(team.owner).turn_two_factor_on()

    person.post("/admin/account/two-factor/off/")
    call_command("resettwofactor", team.owner.email.upper())

    assert visitor(member).is_in
    assert visitor(team.owner).is_in


def reset(person, link):
    form = person.get(link, follow_redirects=True).url.path
    return person.post(form, password1=NEW_PASSWORD, password2=NEW_PASSWORD)


def test_a_reset_link_goes_to_the_account_alone_and_works_once(team, visitor, mailbox):
    before = visitor(team.owner)
    person = visitor(headers={"Host": "localhost:1"})
    answers = [
        person.post("/admin/reset/", email=address).headers["location"]
        for address in ["nobody@shop.example", team.owner.email.upper()]
    ]
    link = mailbox.link_for(team.owner.email)

    assert answers == ["/admin/reset/sent/"] * 2
    assert link.startswith(f"{team.url}/admin/reset/")
    assert reset(visitor(), link).status_code == 302
    assert "was used already" in visitor().get(link, follow_redirects=True).text
    assert visitor().sign_in(team.owner.email, NEW_PASSWORD).status_code == 302
    assert not before.is_in
    assert len(mailbox.letters) == 1


def test_a_reset_does_not_skip_two_factor(team, visitor, mailbox):
    visitor(team.owner).turn_two_factor_on()
    person = visitor()
    person.post("/admin/reset/", email=team.owner.email)
    reset(person, mailbox.link_for(team.owner.email))

    assert not person.is_in
    signed = person.sign_in(team.owner.email, NEW_PASSWORD)
    assert signed.headers["location"] == "/admin/login/code/"


def test_resets_cannot_flood_a_mailbox(team, visitor, mailbox):
    person = visitor()
    answers = [person.post("/admin/reset/", email=team.owner.email).status_code for _ in range(6)]
    assert answers == [302] * 5 + [429]


def test_without_mail_the_reset_page_names_the_command(visitor):
    assert "konektor changepassword" in visitor().get("/admin/reset/").text
