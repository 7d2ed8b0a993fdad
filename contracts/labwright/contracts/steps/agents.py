"""Sessions of an outside coding agent."""
