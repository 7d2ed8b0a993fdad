"""A step's conversation, in a form that belongs to no provider, so that its model can change midway."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from labwright.contracts.base import Artifact, Frozen
from labwright.contracts.settings import Role

Stop = Literal["complete", "truncated", "malformed", "refused", "overflowed"]
WEB_SEARCHES = 3


class Rejected(Exception):
    """Raised by a check or a tool to send its message back to the model."""


class ToolSpec(Frozen):
    """A tool as a model sees it."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Frozen):
    """A model's wish to use a tool."""

    id: str
    name: str
    arguments: str  # JSON as it was written, which need not be valid.


class Tokens(Frozen):
    """What a call is billed for. `input` includes both kinds of cached token, and `output` thinking."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    web_searches: int = 0


class Reply(Frozen):
    """The `reply` artifact of a call."""

    version: Literal[1] = 1
    model: str
    text: str
    calls: tuple[ToolCall, ...] = ()
    stop: Stop = "complete"
    detail: str = ""  # The provider's own reason for stopping.
    tokens: Tokens = Tokens()
    native: str | None = None  # pydantic-ai's message, with the signatures that must go back unchanged.

    @property
    def written(self) -> str:
        """The reply as the relay would have had it typed."""
        if self.native is None or not self.calls:
            return self.text
        calls = (f'{{"name": {json.dumps(call.name)}, "arguments": {call.arguments}}}' for call in self.calls)
        return f'{{"tool_calls": [{", ".join(calls)}]}}'


class Prompt(Frozen):
    """The `prompt` artifact of a call: what was added since the previous reply."""

    version: Literal[1] = 1
    results: tuple[str, ...] = ()  # One for each of that reply's tool calls.
    texts: tuple[str, ...] = ()
    tools: tuple[ToolSpec, ...] = ()  # In the first prompt only, like the schema.
    answer_schema: dict[str, Any] | None = None
    images: tuple[Artifact, ...] = ()  # PNG files.
    searches_web: bool = False


@dataclass
class Conversation:
    """It only ever grows: providers bind their caches and their thinking to its prefix."""

    role: Role
    instructions: str
    opening: Prompt
    exchanges: list[tuple[Reply, Prompt]] = field(default_factory=list)
    images: Sequence[bytes] = ()  # Those that the opening names.
    folded: int = 0  # Turns before `exchanges`, which the opening sums up.

    @property
    def turn(self) -> int:
        return self.folded + len(self.exchanges)

    @property
    def latest(self) -> Prompt:
        return self.exchanges[-1][1] if self.exchanges else self.opening

    def call_id(self, step: str) -> str:
        return f"{step}/call.{self.turn}"


def unfenced(text: str) -> str:
    """The text without the Markdown fence that models like to put around JSON."""
    text = text.lstrip("\ufeff").strip()
    if text.startswith("```") and text.endswith("```"):
        return text[3:-3].removeprefix("json").strip()
    return text
