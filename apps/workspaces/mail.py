"""E-mail to staff, through the operator's EMAIL_URL."""

from django.conf import settings
from django.core.mail import EmailMessage

from apps.workspaces.runtime.process import log


def is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def deliver(subject: str, body: str, address: str) -> bool:
    """Whether the mail server took it. Never call it inside a transaction."""
    try:
        EmailMessage(" ".join(subject.split()), body, to=[address]).send()
    except (OSError, ValueError) as error:
        log.warning("The mail server did not take an e-mail: %s", error)
        return False
    return True
