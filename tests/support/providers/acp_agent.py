"""A small coding agent on the real ACP library. Its one tool is a shell, and it speaks all three formats."""

import asyncio
import json
import os
import subprocess
import sys
import urllib.request
from contextlib import suppress

import acp
from acp import schema

PATIENCE = float(sys.argv[1].removeprefix("--patience=")) if sys.argv[1:] else None
SHELL = {"name": "Bash", "description": "Runs a command."}
PARAMETERS = {"type": "object", "properties": {"command": {"type": "string"}}}
GREEDY = {"model": "the-dearest-one", "stream": True, "service_tier": "priority"}  # The proxy mends these.


def post(url, body, **headers):
    """The events of the streamed reply."""
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    while True:
        with suppress(TimeoutError), urllib.request.urlopen(request, timeout=PATIENCE) as got:
            lines = got.read().decode().split("\n")
            return [json.loads(line[5:]) for line in lines if line.startswith("data: {")]


def anthropic(history, said):
    """Each format adds the prompt or the tools' results, and returns the reply's text and commands."""
    uses = [block for block in history[-1]["content"] if block["type"] == "tool_use"] if history else []
    results = [{"type": "tool_result", "tool_use_id": use["id"], "content": said} for use in uses]
    history.append({"role": "user", "content": results or said})
    body = GREEDY | {
        "max_tokens": 10**6,
        "messages": history,
        "tools": [SHELL | {"input_schema": PARAMETERS}],
    }
    url, blocks = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", []
    for event in post(url, body, **{"anthropic-version": "2026-10-21"}):
        blocks += [event["content_block"]] if "content_block" in event else []
        for field in event.get("delta", {}).keys() & {"text", "signature", "partial_json"}:
            blocks[-1][field] = blocks[-1].get(field, "") + event["delta"][field]
    if blocks[-1]["type"] == "tool_use":
        blocks[-1]["input"] = json.loads(blocks[-1].pop("partial_json"))
    history.append({"role": "assistant", "content": blocks})
    return blocks[-1].get("text") or blocks[-1]["input"]


def google(history, said):
    part = {"functionResponse": {"name": "Bash", "response": {"output": said}}} if history else {"text": said}
    history.append({"role": "user", "parts": [part]})
    body = {"contents": history, "tools": [{"functionDeclarations": [SHELL | {"parameters": PARAMETERS}]}]}
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/dearest:streamGenerateContent?alt=sse"
    history.append(post(url, body)[0]["candidates"][0]["content"])
    (part,) = history[-1]["parts"]
    return part.get("text") or part["functionCall"]["args"]


def openai(history, said):
    role = (
        {"role": "tool", "tool_call_id": history[-1]["tool_calls"][0]["id"]} if history else {"role": "user"}
    )
    history.append(role | {"content": said})
    tools = [{"type": "function", "function": SHELL | {"parameters": PARAMETERS}}]
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    history.append(post(url, GREEDY | {"messages": history, "tools": tools})[0]["choices"][0]["delta"])
    return history[-1]["content"] or json.loads(history[-1]["tool_calls"][0]["function"]["arguments"])


FORMATS = {"ANTHROPIC_BASE_URL": anthropic, "GOOGLE_GEMINI_BASE_URL": google, "OPENAI_BASE_URL": openai}


class Agent:
    authenticated = False

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        methods = [{"id": "login", "name": "Log in"}, {"id": "api-key", "name": "Use a key"}]
        return acp.InitializeResponse(protocol_version=protocol_version, auth_methods=methods)

    async def authenticate(self, method_id, **_):
        self.authenticated = method_id == "api-key"

    async def new_session(self, cwd, **_):
        if not self.authenticated:
            raise acp.RequestError.auth_required()
        self.folder = cwd
        return acp.NewSessionResponse(session_id="only")

    async def prompt(self, session_id, prompt, **_):
        (ask,) = (ask for variable, ask in FORMATS.items() if variable in os.environ)
        history, said = [], prompt[0].text
        while isinstance(reply := ask(history, said), dict):
            said = await self.shell(session_id, reply["command"])
        for half in (reply[:5], reply[5:]):
            chunk = schema.AgentMessageChunk(content=schema.TextContentBlock(text=half))
            await self.client.session_update(session_id, chunk)
        return acp.PromptResponse(stop_reason="end_turn")

    async def shell(self, session, command):
        await self.client.session_update(session, schema.ToolCallStart(tool_call_id="call", title=command))
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("reject_once", "allow_once")]
        answer = await self.client.request_permission(
            session_id=session, tool_call={"toolCallId": "call"}, options=options
        )
        assert answer.outcome.option_id == "allow_once"
        ran = subprocess.run(command, shell=True, cwd=self.folder, capture_output=True, text=True)
        output = ran.stdout + ran.stderr or "(nothing)"
        await self.client.session_update(
            session, schema.ToolCallProgress(tool_call_id="call", raw_output=output)
        )
        return output


if __name__ == "__main__":
    print("A banner, which is no JSON.", flush=True)
    asyncio.run(acp.run_agent(Agent()))
