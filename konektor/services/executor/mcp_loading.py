from konektor.services.executor.mcp.loading import *  # noqa: F403
