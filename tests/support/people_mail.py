"""A real SMTP server on loopback."""

import email
import email.policy
import re
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from django.test import override_settings

from tests.support.services import free_port
from tests.support.waiting import eventually


class Mailbox:
    def __init__(self):
        self.letters = []  # (recipients, message)
        self.refuses = False

    async def handle_DATA(self, server, session, envelope):
        if self.refuses:
            return "550 No"
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.letters.append((envelope.rcpt_tos, message))
        return "250 OK"

    def link_for(self, address):
        found = eventually(lambda: [message for to, message in self.letters if to == [address]])
        return re.search(r"http\S+", found[-1].get_content())[0]


@contextmanager
def receiving_mail():
    mailbox = Mailbox()
    server = Controller(mailbox, hostname="127.0.0.1", port=free_port())
    server.start()
    backend = "django.core.mail.backends.smtp.EmailBackend"
    try:
        with override_settings(
            EMAIL_BACKEND=backend, EMAIL_HOST="127.0.0.1", EMAIL_PORT=server.port
        ):
            yield mailbox
    finally:
        server.stop()
