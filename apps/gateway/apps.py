from importlib import import_module

from django.apps import AppConfig


class GatewayConfig(AppConfig):
    name = "apps.gateway"

    def ready(self) -> None:
        import_module("apps.gateway.calling")
        import_module("apps.gateway.operations.watching")
