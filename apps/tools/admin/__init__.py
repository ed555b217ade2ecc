from apps.tools.admin import imports, profiles, tools  # noqa: F401
