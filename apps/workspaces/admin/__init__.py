from apps.workspaces.admin import history, keys, members, preferences

__all__ = ["history", "keys", "members", "preferences"]
