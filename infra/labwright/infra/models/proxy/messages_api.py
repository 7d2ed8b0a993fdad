"""Anthropic's Messages API."""

import json
from collections.abc import Iterator

from labwright.infra.models.conversation import Reply, Tokens, ToolCall
from labwright.infra.models.proxy.wire import Json, Outgoing, Refused, allow, capped, only

URL = "https://api.anthropic.com"
FIELDS = ("system", "messages", "tools", "tool_choice", "stream", "stop_sequences", "cache_control")
SETTINGS = ("thinking", "output_config", "temperature", "top_p", "top_k")
BLOCKS = ("text", "image", "tool_use", "tool_result", "thinking", "redacted_thinking")


def credentials(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"}


def outgoing(path: str, body: Json, model: str, limit: int) -> Outgoing:
    if path != "/v1/messages":
        raise Refused(f"an anthropic: model is served at /v1/messages, and not at {path}")
    limit = capped(body.get("max_tokens"), limit)
    sent: Json = only(body, FIELDS + SETTINGS) | {"model": model, "max_tokens": limit}
    tools = sent.get("tools", [])
    allow((tool.get("type") for tool in tools), (None, "custom"), "tool")
    contents = [sent.get("system"), *(message["content"] for message in sent["messages"])]
    blocks = [block for content in contents for block in _blocks(content)]
    allow((block["type"] for block in blocks), BLOCKS, "content")
    images = [block["source"]["type"] for block in blocks if block["type"] == "image"]
    allow(images, ("base64",), "image source")
    for marked in (sent, *tools, *blocks):
        if marked.get("cache_control"):  # An hour's cache costs more than the price that we count.
            marked["cache_control"] = {"type": "ephemeral"}
    if "budget_tokens" in sent.get("thinking", {}):
        sent["thinking"]["budget_tokens"] = capped(sent["thinking"]["budget_tokens"], limit - 1)
    return Outgoing(path, sent, limit, len(images), sent.get("system"), sent["messages"])


def reply(model: str, events: list[Json]) -> Reply | None:
    usage: Json = {}
    blocks: list[Json] = []
    stop = None
    for event in events:
        message, delta = event.get("message", event), event.get("delta", {})
        usage |= {name: count for name, count in (message.get("usage") or {}).items() if count}
        stop = message.get("stop_reason") or delta.get("stop_reason") or stop
        blocks += [event["content_block"]] if "content_block" in event else message.get("content", [])
        for field in delta.keys() & {"text", "partial_json"}:
            block = blocks[event["index"]]
            block[field] = block.get(field, "") + delta[field]
    if stop is None:
        return None
    read, written = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
    return Reply(
        model=model,
        text="".join(block.get("text", "") for block in blocks),
        calls=tuple(
            ToolCall(
                id=use["id"], name=use["name"], arguments=use.get("partial_json") or json.dumps(use["input"])
            )
            for use in blocks
            if use["type"] == "tool_use"
        ),
        detail=stop,
        tokens=Tokens(
            input=usage.get("input_tokens", 0) + read + written,
            cache_read=read,
            cache_write=written,
            output=usage.get("output_tokens", 0),
        ),
    )


def _blocks(content: list[Json] | str | None) -> Iterator[Json]:
    for block in [] if isinstance(content, str) else content or []:
        yield block
        yield from _blocks(block.get("content"))
