"""Claude Code through its Agent SDK. The SDK would start it with all our environment, so we start it."""

import json
from collections.abc import AsyncIterator
from typing import Any

import claude_agent_sdk as sdk

from labwright.services.scheduler.outside.channel import AgentFailed, Channel, Transcript

TOOLS = "Bash,Read,Edit,Write,Glob,Grep"
ARGUMENTS = (
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    f"--tools={TOOLS}",
    "--permission-mode=bypassPermissions",  # The sandbox decides what it may do.
    "--setting-sources=",  # The code folder's own settings are material, not orders.
    "--strict-mcp-config",
    "--no-session-persistence",
    "--append-system-prompt-file=/brief",
)
VARIABLES = {
    "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
    "IS_SANDBOX": "1",  # Without it, root may not skip the permission prompts.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",  # The proxy passes on only the fields that it knows.
    "API_TIMEOUT_MS": "3600000",  # The proxy answers once the whole reply is logged, and does the retrying.
}


class _Sandboxed(sdk.Transport):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def connect(self) -> None:
        """The channel is open already."""

    def is_ready(self) -> bool:
        return True

    async def write(self, data: str) -> None:
        await self._channel.send(json.loads(data))

    async def read_messages(self) -> AsyncIterator[dict[str, Any]]:
        while (message := await self._channel.receive()) is not None:
            yield message

    async def end_input(self) -> None:
        await self._channel.close()

    async def close(self) -> None:
        await self._channel.close()


async def converse(channel: Channel, transcript: Transcript, instructions: str, prompt: str) -> str:
    """Its last message. It has the instructions in its system prompt, where every session shares a cache."""
    options = sdk.ClaudeAgentOptions(verbatim_prompts=True)
    async with sdk.ClaudeSDKClient(options, _Sandboxed(channel)) as client:
        await client.query(prompt)
        async for message in client.receive_response():
            if isinstance(message, sdk.AssistantMessage | sdk.UserMessage):
                _transcribe(message, transcript)
            elif isinstance(message, sdk.ResultMessage):
                if message.is_error:
                    raise AgentFailed(message.result or "; ".join(message.errors or [message.subtype]))
                return message.result or ""
    raise AgentFailed("it ended with no result")


def _transcribe(message: sdk.AssistantMessage | sdk.UserMessage, transcript: Transcript) -> None:
    for block in message.content:
        match block:
            case sdk.TextBlock():
                transcript.add("said", block.text)
            case sdk.ToolUseBlock():
                transcript.add("tool", {block.name: block.input})
            case sdk.ToolResultBlock():
                transcript.add("result", block.content or "")
