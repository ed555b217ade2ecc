from apps.agents.admin import agent_configuration, agents, model  # noqa: F401
