from apps.activity.admin import calls  # noqa: F401
