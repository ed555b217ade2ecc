from importlib import import_module

from django.apps import AppConfig


class InboxConfig(AppConfig):
    name = "apps.inbox"

    def ready(self) -> None:
        import_module("apps.inbox.runs.waking")
        import_module("apps.inbox.notices")
        import_module("apps.inbox.search")
        import_module("apps.inbox.home.hooks")
        import_module("apps.inbox.privacy.admin")
        import_module("apps.inbox.webhooks.publishing")
        import_module("apps.inbox.webhooks.admin")
        import_module("apps.inbox.notifications.sending")
        import_module("apps.inbox.notifications.admin")
        import_module("apps.inbox.widget.admin")
        import_module("apps.inbox.widget.configuration")
