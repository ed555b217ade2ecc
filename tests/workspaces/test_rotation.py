from apps.tools.models import Tool
from apps.workspaces import rotation


def test_a_secret_saved_during_rotation_is_not_overwritten(team):
    tool = team.add_stock(auth={"kind": "bearer", "token": "first-token"})["id"]
    column = rotation.Column(Tool, "secrets")
    _, read_earlier = column.rows().get(pk=tool)
    team.patch(f"/tools/{tool}", {"auth": {"kind": "bearer", "token": "second-token"}})

    assert column.replace(tool, read_earlier, read_earlier) == 0
    assert Tool.objects.get(pk=tool).secrets == {"auth.token": "second-token"}
