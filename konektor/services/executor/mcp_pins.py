from konektor.services.executor.mcp.pins import *  # noqa: F403
