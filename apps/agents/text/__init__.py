"""The YAML of agent definitions and configuration files."""
