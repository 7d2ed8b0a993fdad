"""How well, and how fast, the memory service recalls. See docs/memory.md."""
