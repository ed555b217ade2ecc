from apps.tools.admin import imports, mcp, mcp_review, profiles, tools  # noqa: F401
