from importlib import import_module

from django.apps import AppConfig


class ToolsConfig(AppConfig):
    name = "apps.tools"

    def ready(self) -> None:
        import_module("apps.tools.calls.upkeep")
        import_module("apps.tools.mcp_reviews")
