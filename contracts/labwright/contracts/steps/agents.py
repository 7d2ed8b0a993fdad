"""Sessions of an outside coding agent."""

from typing import ClassVar, Literal

from pydantic import Field

from labwright.contracts.base import Answer, Artifact, Event, Request, Service, Snapshot
from labwright.contracts.jobs import Environment

AgentEnding = Literal["finished", "stopped", "failed"]


class AgentFinished(Answer):
    """How a session ended, and the workspace that it left."""

    type: Literal["AgentFinished"] = "AgentFinished"
    ending: AgentEnding = Field(description="`stopped` is our doing: a pause, a kill or the limit on calls.")
    said: str = Field(description="The agent's last message or, after a failure, the cause.")
    workspace: Snapshot
    transcript: Artifact
    diff: Artifact = Field(description="What this session changed.")
    seconds: float


class RunAgent(Request[AgentFinished]):
    """Give an outside agent one prompt, where `run` would be run."""

    service: ClassVar[Service] = "scheduler"
    type: Literal["RunAgent"] = "RunAgent"
    coder: str
    model: str
    workspace: Snapshot
    environment: Environment
    instructions: Artifact
    prompt: Artifact


class AgentAsked(Event):
    """An agent's HTTP request for its model, and the state from which its work could go on."""

    type: Literal["AgentAsked"] = "AgentAsked"
    call: str
    path: str
    headers: dict[str, str] = Field(description="Those that choose a version of the provider's API.")
    body: tuple[Artifact, ...] = Field(description="In pieces, which a session's requests mostly share.")
    workspace: Snapshot
    transcript: Artifact = Field(description="What was added since the session's previous request.")
    seconds: float = Field(description="Since the session began.")


class AgentAnswered(Event):
    """The proxy's HTTP response."""

    type: Literal["AgentAnswered"] = "AgentAnswered"
    status: int
    content_type: str
    body: Artifact


class AgentDismissed(Event):
    """Stands in for a response, and ends the session."""

    type: Literal["AgentDismissed"] = "AgentDismissed"
