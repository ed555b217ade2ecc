from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib import admin

from apps.workspaces import outbox
from apps.workspaces.models import Membership
from tests.support.api import ok, refusal

PAGES = ["members/", "keys/", "keys/new/", "settings/", "history/", "new-workspace/"]
ADDRESSES = ["/members", "/invitations", "/keys", "/workspace", "/audit"]


def id_of(team, user):
    return Membership.objects.get(workspace=team.workspace, user=user).pk


def roles(team):
    return {member["email"]: member["role"] for member in team.all("/members")}


@pytest.mark.parametrize(("role", "status"), [("owner", 200), ("admin", 200), ("member", 403)])
def test_the_role_decides_which_pages_open(team, visitor, role, status):
    person = visitor(team.new_member(role))
    assert {person.get(f"/admin/{page}").status_code for page in PAGES} == {status}
    assert ('href="/admin/members/"' in person.get("/admin/").text) == (status == 200)


def test_only_configure_reaches_them_over_rest(team):
    other = team.new_key("converse", "call", "identify", "decide", "read")
    for address in ADDRESSES:
        ok(team.get(address))
        assert refusal(other.get(address), 403) == "missing_scope"


def test_a_key_changes_and_removes_members_and_each_change_is_announced(team, monkeypatch):
    address = f"/members/{id_of(team, team.new_member())}"
    announced = []
    monkeypatch.setattr(outbox.rights_changed, "emit", announced.append)

    changed = ok(team.patch(address, {"sectors": [" Billing ", "billing", "", "After  Sales"]}))
    assert (changed["role"], changed["sectors"]) == ("member", ["after sales", "billing"])
    assert ok(team.patch(address, {"role": "admin"}))["sectors"] == changed["sectors"]
    assert refusal(team.patch(address, {"role": "boss"})) == "invalid"
    ok(team.delete(address), 204)

    assert roles(team) == {team.owner.email: "owner"}
    assert announced == [team.workspace] * 3


def test_neither_a_key_nor_an_admin_has_a_say_over_owners(team, visitor):
    second, helper = team.new_member("owner"), team.new_member("admin")
    owner_id, helper_id = id_of(team, second), id_of(team, helper)
    before, page = roles(team), visitor(helper)

    for answer in [
        team.patch(f"/members/{helper_id}", {"role": "owner"}),
        team.patch(f"/members/{owner_id}", {"role": "member"}),
        team.patch(f"/members/{owner_id}", {"sectors": ["a"]}),
        team.delete(f"/members/{owner_id}"),
        team.post("/invitations", {"email": "new@shop.example", "role": "owner"}),
    ]:
        assert refusal(answer, 403) == "owners_only"
    for answer in [
        page.post(f"/admin/members/{helper_id}/", role="owner"),
        page.post(f"/admin/members/{owner_id}/", role="member"),
        page.post(f"/admin/members/{owner_id}/remove/"),
        page.post("/admin/members/", email="new@shop.example", role="owner"),
    ]:
        assert "Only an owner can" in answer.text
    assert (roles(team), team.all("/invitations")) == (before, [])

    visitor(team.owner).post(f"/admin/members/{helper_id}/", role="owner")
    assert roles(team)[helper.email] == "owner"


def test_the_last_owner_stays(team, visitor):
    owner, address = visitor(team.owner), f"/admin/members/{id_of(team, team.owner)}/"
    assert "needs an owner" in owner.post(address, role="admin").text
    owner.post(f"{address}remove/")
    assert "needs an owner" in owner.get("/admin/members/").text
    assert roles(team) == {team.owner.email: "owner"}


def test_owners_who_all_leave_at_once_leave_one_behind(team, visitor):
    owners = [team.owner, *(team.new_member("owner") for _ in range(3))]
    leaving = [(visitor(user), f"/admin/members/{id_of(team, user)}/remove/") for user in owners]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: pair[0].post(pair[1]), leaving))
    assert list(roles(team).values()) == ["owner"]


def test_a_member_can_remove_only_themselves(team, visitor):
    user, colleague = team.new_member(), team.new_member()
    person = visitor(user)

    assert person.post(f"/admin/members/{id_of(team, colleague)}/remove/").status_code == 403
    person.post(f"/admin/members/{id_of(team, user)}/remove/")

    assert "You are in no workspace" in person.get("/admin/", follow_redirects=True).text
    assert set(roles(team)) == {team.owner.email, colleague.email}


def test_another_workspace_s_ids_are_missing_ones(team, new_team, visitor):
    other, owner = new_team(), visitor(team.owner)
    member, key = id_of(other, other.new_member()), other.new_key("read").id
    invitation = ok(other.post("/invitations", {"email": "new@shop.example"}), 201)["id"]

    answers = [
        team.get(f"/members/{member}"),
        team.patch(f"/members/{member}", {"role": "admin"}),
        team.delete(f"/members/{member}"),
        team.delete(f"/invitations/{invitation}"),
        team.delete(f"/keys/{key}"),
        owner.post(f"/admin/members/{member}/", role="admin"),
        owner.post(f"/admin/members/{member}/remove/"),
        owner.post(f"/admin/invitations/{invitation}/revoke/"),
        owner.post(f"/admin/keys/{key}/revoke/"),
        owner.get("/admin/members/not-an-id/"),
        owner.get("/admin/", params={"workspace": other.slug}),
    ]
    assert {answer.status_code for answer in answers} == {404}
    assert team.all("/audit", subject=key) == []
    for text in [
        *(owner.get(f"/admin/{page}").text for page in PAGES),
        *(team.get(address).text for address in ADDRESSES),
    ]:
        assert other.slug not in text
        assert "new@shop.example" not in text


def test_django_s_own_admin_views_offer_nothing(team, visitor):
    tool = team.add_stock()["id"]
    member, owner = visitor(team.new_member()), visitor(team.owner)
    lookup = {"app_label": "tools", "model_name": "approval", "field_name": "call"}

    assert member.get("/admin/autocomplete/", params=lookup).status_code == 403
    assert member.get(f"/admin/tools/tool/{tool}/history/").status_code == 403
    for page in ["search/?s=stock", "auth/group/", "mfa/authenticator/", f"r/1/{tool}/"]:
        assert owner.get(f"/admin/{page}").status_code == 404
    assert owner.get("/admin/tools/").headers["location"] == "/admin/"
    assert all(model.__module__.startswith("apps.") for model in admin.site._registry)
