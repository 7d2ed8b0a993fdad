"""The scheduler's side of an outside coding agent: its process, its protocol and its way to the proxy."""
