from django import template
from django.http import HttpRequest

from apps.agents.models import ModelConnection
from apps.workspaces.signed_in import actor_of

register = template.Library()


@register.simple_tag
def chosen_model(request: HttpRequest) -> ModelConnection | None:
    """For pages of apps that may not import this one."""
    connections = ModelConnection.objects.filter(workspace=actor_of(request).workspace)
    return connections.exclude(name="").only("name", "supports_tools").first()
