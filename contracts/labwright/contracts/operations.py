"""What happens to a lab, and to no one run's results."""

from typing import Literal

from pydantic import Field

from labwright.contracts.base import Event


class MessagePoisoned(Event):
    """A service gave up on a message of the log."""

    type: Literal["MessagePoisoned"] = "MessagePoisoned"
    subject: str
    sequence: int = Field(description="The message's place in the stream.")
    reason: str


class RunDeleted(Event):
    """A run's events and artifacts are gone. Its name stays taken."""

    type: Literal["RunDeleted"] = "RunDeleted"
    run: str
