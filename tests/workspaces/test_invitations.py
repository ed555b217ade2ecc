from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from apps.workspaces.models import Invitation, Membership, User
from tests.support.api import ok, refusal
from tests.support.people_pages import shown
from tests.support.team import PASSWORD

OTHER_PASSWORD = "another long pass phrase"


@pytest.fixture
def ana(team):
    return f"ana@{team.slug}.example"


def invite(team, address, **more):
    return ok(team.post("/invitations", {"email": address, **more}), 201)


def join(person, link, password=PASSWORD):
    return person.post(link, name="Ana", password=password)


def member(team, address):
    return next((found for found in team.all("/members") if found["email"] == address), None)


def test_a_link_makes_one_account_with_its_role(team, visitor, ana):
    link = invite(team, f" {ana.upper()} ", role="admin", sectors=["Billing"])["link"]
    token = link.split("/")[-2]
    stored = Invitation.objects.filter(email=ana).values().get()
    assert token not in f"{stored} {team.all('/invitations')} {team.all('/audit')}"

    people = [visitor() for _ in range(4)]
    assert people[0].get(link).status_code == 200
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda person: join(person, link), people))

    assert sum(person.is_in for person in people) == 1
    assert (member(team, ana)["role"], member(team, ana)["sectors"]) == ("admin", ["billing"])
    assert visitor().get(link).status_code == 404


def test_a_weak_password_keeps_the_name_and_the_invitation(team, visitor, ana):
    page = join(visitor(), invite(team, ana)["link"], "password")
    assert "too common" in page.text
    assert 'value="Ana"' in page.text
    assert len(team.all("/invitations")) == 1


def test_an_expired_revoked_or_replaced_link_is_dead(team, visitor, ana):
    replaced, revoked = invite(team, ana), invite(team, ana)
    ok(team.delete(f"/invitations/{revoked['id']}"), 204)
    expired = invite(team, ana)
    Invitation.objects.filter(pk=expired["id"]).update(expires_at=timezone.now())

    for invitation in replaced, revoked, expired:
        assert join(visitor(), invitation["link"]).status_code == 404
    assert team.all("/invitations") == []


def test_links_go_with_the_rights_of_whoever_made_them(team, visitor, ana):
    key = team.new_key("configure")
    links = [invite(key, f"key-{ana}")["link"]]
    admins = [team.new_member("admin"), team.new_member("admin")]
    for user in admins:
        page = visitor(user).post("/admin/members/", email=f"{user.pk}-{ana}", role="admin")
        links.append(shown(page, "link"))
    assert {visitor().get(link).status_code for link in links} == {200}

    ok(team.delete(f"/keys/{key.id}"), 204)
    ok(team.delete(f"/members/{member(team, admins[0].email)['id']}"), 204)
    ok(team.patch(f"/members/{member(team, admins[1].email)['id']}", {"role": "member"}))

    assert {visitor().get(link).status_code for link in links} == {404}


def test_an_admin_cannot_withdraw_or_replace_an_owner_s_invitation(team, visitor, ana):
    visitor(team.owner).post("/admin/members/", email=ana, role="owner")
    [invitation] = team.all("/invitations")
    assert refusal(team.delete(f"/invitations/{invitation['id']}"), 403) == "owners_only"
    assert refusal(team.post("/invitations", {"email": ana}), 403) == "owners_only"


def test_a_link_never_opens_an_existing_account(team, new_team, visitor):
    guest = new_team().owner
    link = invite(team, guest.email)["link"]
    stranger = visitor()

    assert "Sign in to accept" in join(stranger, link, OTHER_PASSWORD).text
    assert "You are signed in as" in join(visitor(team.owner), link).text
    assert (stranger.is_in, member(team, guest.email)) == (False, None)

    assert visitor(guest).post(link).status_code == 302
    assert member(team, guest.email)["role"] == "member"


def test_a_mailed_link_is_seen_only_by_its_reader(team, visitor, mailbox, ana):
    ok(team.patch("/workspace", {"name": "Tom & Jerry's\nshop"}))
    assert invite(team, ana, send_email=True)["link"] is None
    assert mailbox.letters[0][1]["Subject"] == "Join Tom & Jerry's shop on Konektor"
    assert join(visitor(), mailbox.link_for(ana)).status_code == 302
    assert User.objects.get(email=ana).email_confirmed


def test_taking_an_address_by_link_gains_nothing_when_others_invite_it(
    team, new_team, visitor, mailbox, ana
):
    other, squatter = new_team(), visitor()
    join(squatter, invite(team, ana)["link"])
    squatter.turn_two_factor_on()

    invite(other, ana, send_email=True)
    assert squatter.get("/admin/", params={"workspace": other.slug}).status_code == 404
    real = visitor()
    join(real, mailbox.link_for(ana), OTHER_PASSWORD)

    assert (real.is_in, squatter.is_in) == (True, False)
    assert [found.workspace for found in Membership.objects.filter(user__email=ana)] == [
        other.workspace
    ]
    assert visitor().sign_in(ana).status_code == 200


def test_no_link_closes_an_account_without_proof_of_the_address(
    team, new_team, visitor, mailbox, ana
):
    person, other = visitor(), new_team()
    join(person, invite(team, ana)["link"])
    join(visitor(), invite(other, ana)["link"], OTHER_PASSWORD)
    assert person.is_in

    invite(other, ana, send_email=True)
    person.post(mailbox.link_for(ana))
    invite(new_team(), ana, send_email=True)
    join(visitor(), mailbox.link_for(ana), OTHER_PASSWORD)
    assert person.is_in


def test_mail_that_cannot_leave_is_reported(team, mailbox, ana):
    mailbox.refuses = True
    answer = team.post("/invitations", {"email": ana, "send_email": True})
    assert (refusal(answer, 502), team.all("/invitations")) == ("mail_failed", [])


def test_bad_invitations_are_refused_by_name(team, ana):
    for body, code in [
        ({"email": ana, "send_email": True}, "mail_not_set_up"),
        ({"email": team.owner.email}, "already_member"),
        ({"email": "ana"}, "invalid"),
        ({"email": ana, "sectors": "billing"}, "invalid"),
    ]:
        assert refusal(team.post("/invitations", body)) == code


def test_invitations_are_not_bulk_mail(team, ana):
    for _ in range(50):
        invite(team, ana)
    assert refusal(team.post("/invitations", {"email": ana}), 429) == "rate_limited"
