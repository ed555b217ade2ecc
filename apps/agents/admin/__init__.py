from apps.agents.admin import model  # noqa: F401
