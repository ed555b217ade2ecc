"""Who may use a tool, for which customer, and who must say yes."""
