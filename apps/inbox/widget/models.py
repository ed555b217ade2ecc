from django.db import models

from apps.agents.models import Agent
from apps.inbox.widget.texts import TEXTS
from apps.workspaces.fields import Encrypted, JsonText
from apps.workspaces.models import Configuration

USUAL_COLOUR = "#0f766e"


class Widget(Configuration):
    enabled = models.BooleanField(default=False)
    origins = JsonText(default=list)  # Spelled as browsers send them.
    # Without its agent it is off: falling back to another would hand strangers that one's tools.
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="+")
    colour = models.CharField(max_length=7, default=USUAL_COLOUR)
    own_texts = JsonText(default=dict)
    secret = Encrypted(default=str)  # The shop signs its customers' identities with it.

    class Meta:
        verbose_name = "chat widget"
        constraints = [models.UniqueConstraint("workspace", name="one_widget")]

    def __str__(self) -> str:
        return "Chat widget"

    @property
    def texts(self) -> dict[str, str]:
        return {name: self.own_texts.get(name, text.default) for name, text in TEXTS.items()}
