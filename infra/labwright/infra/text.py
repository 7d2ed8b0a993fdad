"""Text as a model reads it."""

import re


def quoted(text: str, language: str = "") -> str:
    """A fenced block that nothing in the text can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def clipped(text: str, limit: int) -> str:
    """Keeps both ends, since a traceback comes last."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[{len(text) - limit:,} characters left out]\n{text[len(text) + head - limit :]}"
