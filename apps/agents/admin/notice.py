from django.http import HttpRequest

from apps.agents.models import ModelConnection
from apps.workspaces.signed_in import find_actor


def model_notice(request: HttpRequest) -> list[str] | None:
    """The label in every page's header, such as that the model is only a stand-in."""
    if (actor := find_actor(request)) is None:
        return None
    connections = ModelConnection.objects.filter(workspace=actor.workspace)
    notice = connections.values_list("notice", flat=True).first()
    return [notice, "warning"] if notice else None
