from django.http import HttpRequest

from apps.agents.models import ModelConnection
from apps.workspaces.signed_in import find_actor


def model_notice(request: HttpRequest) -> list[str] | None:
    """The label in every page's header, such as that the model is only a stand-in."""
    actor = find_actor(request)
    connections = ModelConnection.objects.filter(workspace=actor.workspace) if actor else None
    notice = (
        connections.values_list("notice", flat=True).first() if connections is not None else None
    )
    return [notice, "warning"] if notice else None
