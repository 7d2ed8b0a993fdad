"""Any agent that speaks the Agent Client Protocol."""

from typing import Any, cast

import acp
from acp import schema

from labwright.services.scheduler.outside.channel import ENTRY_CHARACTERS, AgentFailed, Channel, Transcript

ARGUMENTS: tuple[str, ...] = ()
VARIABLES: dict[str, str] = {}
AUTH_REQUIRED = -32000
DETAILS = {"title", "raw_input", "content", "raw_output"}


class _Client:
    """It offers no files and no terminal: those would be this machine's, and the agent has its sandbox's."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._saying = ""
        self._latest_call = ""

    def said(self) -> str:
        """The text since its last tool call."""
        text, self._saying = self._saying, ""
        self._transcript.add("said", text)
        return text

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        if (
            tool_call.tool_call_id != self._latest_call
        ):  # Not every agent announces a call that it asks about.
            self._note("tool", tool_call)
        # Once only, since an agent may save a lasting permission in the code folder.
        for kind in ("allow_once", "allow_always"):
            for option in (option for option in options if option.kind == kind):
                allowed = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=allowed)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._saying = (self._saying + text)[-2 * ENTRY_CHARACTERS :]
            case schema.ToolCallStart():
                self._note("tool", update)
            case schema.ToolCallProgress():
                self._note("result", update)

    def _note(
        self, kind: str, call: schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate
    ) -> None:
        if kind == "tool":
            self._latest_call = call.tool_call_id
            self.said()
        if details := call.model_dump(mode="json", include=DETAILS, exclude_none=True):
            self._transcript.add(kind, details)


async def converse(channel: Channel, transcript: Transcript, instructions: str, prompt: str) -> str:
    """Its last message."""
    client = _Client(transcript)
    agent = acp.connect_to_agent(cast(acp.Client, client), channel)
    try:
        greeting = await agent.initialize(acp.PROTOCOL_VERSION)
        try:
            session = await agent.new_session(cwd="/work")
        except acp.RequestError as error:
            keyed = [method.id for method in greeting.auth_methods or () if "key" in method.id.lower()]
            if error.code != AUTH_REQUIRED or not keyed:
                raise
            await agent.authenticate(keyed[0])
            session = await agent.new_session(cwd="/work")
        await agent.prompt(session.session_id, [schema.TextContentBlock(text=f"{instructions}\n\n{prompt}")])
        return client.said()
    except acp.RequestError as error:
        raise AgentFailed(f"{error} {error.data or ''}".strip()) from error
    finally:
        await agent.close()
