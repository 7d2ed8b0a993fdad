"""Anthropic's Messages API."""

import json
import re
import secrets

from tests.support.providers.exchange import (
    KEYS,
    Conversation,
    digest,
    is_recursive,
    png,
    require,
    require_fields,
    split_schema,
    subschemas,
)

VERSIONS = ("2026-10-21", "2023-06-01")  # The Python SDK's, and Claude Code's.
OPTIONAL = ("system", "tools", "tool_choice", "output_config", "cache_control", "stream", "thinking")
UNSUPPORTED = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength"}
UNSUPPORTED |= {"maxLength", "maxItems", "oneOf", "prefixItems"}
OWN_ID = "toolu_fake"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
STOPS = {"truncation": "max_tokens", "continuation": "max_tokens", "refusal": "refusal"}


def error(status, message, kind=None):
    if kind == "quota":
        status, message = 400, "Your credit balance is too low to access the Anthropic API."
    if kind == "overflow":
        status, message = 400, "prompt is too long: 1200000 tokens > 1000000 maximum"
    return status, {
        "type": "error",
        "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message},
    }


def read(path, headers, body):
    require(headers.get("authorization") == f"Bearer {KEYS['anthropic']}", "invalid API key", 401)
    require(headers.get("anthropic-version") in VERSIONS, "anthropic-version: unknown version")
    require_fields(body, ("model", "max_tokens", "messages"), OPTIONAL)
    require(body["model"].startswith("claude-"), f"model: {body['model']}", 404)
    require(1 <= body["max_tokens"] <= 128_000, "max_tokens: out of range")
    require(body.get("stream"), "this server only streams")
    require(
        body.get("tool_choice", {}).get("type", "auto") in ("auto", "none"), "tool_choice: cannot be forced"
    )
    require(body.get("thinking", {}).get("type", "adaptive") == "adaptive", "thinking: must be adaptive")
    require(len(breakpoints(body)) <= 4, "at most 4 blocks may have cache_control")
    instructions, schema = split_schema(
        "\n\n".join(_text(block) for block in _blocks(body.get("system", [])))
    )
    if form := body.get("output_config", {}).get("format"):
        _check_schema(schema := form["schema"])
    functions = [tool for tool in body.get("tools", []) if not _is_search(tool)]
    searches = len(functions) < len(body.get("tools", []))
    require(not (searches and form), "citations cannot be combined with output_config.format")
    for tool in functions:
        require(re.fullmatch(r"[\w-]{1,128}", tool["name"]), "tools: bad name")
        require(tool["input_schema"]["type"] == "object", "tools: input_schema must be an object")
        if tool.get("strict"):
            _check_schema(tool["input_schema"])
    tools = [tool["name"] for tool in functions]
    conversation = Conversation("anthropic", body["model"], instructions, schema, tools, body["max_tokens"])
    conversation.searches_web = searches
    _read_messages(body, conversation)
    return conversation


def _is_search(tool):
    return tool.get("type") in ("web_search_20250305", "web_search_20260209", "web_search_20260318")


def pieces(body):
    """The request's blocks in the order in which they are cached."""
    return [_unmarked(block) for block in _in_order(body)]


def breakpoints(body):
    blocks = _in_order(body)
    marked = [n + 1 for n, block in enumerate(blocks) if "cache_control" in block]
    return marked + [len(blocks)] * ("cache_control" in body)


def write(body, said):
    """The reply's content type and its text."""
    usage = said.usage
    opening = {
        "id": "msg_" + secrets.token_hex(8),
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [],
        "stop_reason": None,
        "usage": {
            "input_tokens": usage.input - usage.cache_read - usage.cache_write,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "output_tokens": 1,
        },
    }
    signature = {"type": "signature_delta", "signature": digest(pieces(body))}
    blocks = [({"type": "thinking", "thinking": "", "signature": ""}, [signature])]
    used = {"output_tokens": usage.output}
    if any(map(_is_search, body.get("tools", []))):
        use = {"type": "server_tool_use", "id": "srvtoolu_fake", "name": "web_search", "input": {}}
        blocks += [
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": "I will search."}]),
            (use, [{"type": "input_json_delta", "partial_json": '{"query": "q"}'}]),
            ({"type": "web_search_tool_result", "tool_use_id": use["id"], "content": []}, []),
        ]
        used["server_tool_use"] = {"web_search_requests": 2, "web_fetch_requests": 0}
    if said.text:
        deltas = [{"type": "text_delta", "text": half} for half in _halves(said.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call in said.calls:
        start = {"type": "tool_use", "id": OWN_ID + secrets.token_hex(8), "name": call.name, "input": {}}
        halves = _halves(json.dumps(call.arguments))
        blocks.append((start, [{"type": "input_json_delta", "partial_json": half} for half in halves]))
    events = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, (start, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": STOPS.get(said.fault, "tool_use" if said.calls else "end_turn")}
    if said.fault == "refusal":
        stop["stop_details"] = {"type": "refusal", "category": "frontier_llm", "explanation": None}
    if said.fault == "overload":
        events.append(error(529, "Overloaded")[1])
    elif said.fault != "cut":  # A cut stream ends cleanly and looks whole, which is the harder case.
        events.append({"type": "message_delta", "delta": stop, "usage": used})
        events.append({"type": "message_stop"})
    return "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


def _read_messages(body, conversation):
    messages, open_calls = body["messages"], {}
    require(messages and messages[0]["role"] == "user", "messages: the first must be the user's")
    require(messages[-1]["role"] != "assistant", "this model does not support assistant prefill")
    for n, message in enumerate(messages):
        blocks = _blocks(message["content"])
        require(blocks, f"messages.{n}: content must not be empty")
        if message["role"] == "assistant":
            require(not open_calls, f"messages.{n}: tool_use ids were found without tool_result blocks")
            conversation.turn += 1
            open_calls = _check_reply(blocks, digest(pieces({**body, "messages": messages[:n]})), n)
            continue
        if message["role"] == "system":  # Claude Code adds these in the middle of a conversation.
            continue
        require(message["role"] == "user", f"messages.{n}: unexpected role")
        for block in blocks:
            if block["type"] == "tool_result":
                require(block["tool_use_id"] in open_calls, f"messages.{n}: tool_result without its tool_use")
                text = "".join(_text(part) for part in _blocks(block["content"]))
                conversation.tool_results.append((open_calls.pop(block["tool_use_id"]), text))
            elif block["type"] == "image":
                conversation.images.append(png(block["source"]["media_type"], block["source"]["data"]))
            else:
                require(not open_calls, f"messages.{n}: tool_result blocks must come first")
                conversation.texts.append(_text(block))
        require(not open_calls, f"messages.{n}: tool_use ids were found without tool_result blocks")


def _check_reply(blocks, signature, n):
    calls = {}
    for block in blocks:
        if block["type"] == "thinking":
            unchanged = block["signature"] == signature and block["thinking"] == ""
            require(unchanged, f"messages.{n}: The block is bound to a different conversation")
        elif block["type"] == "tool_use":
            require(re.fullmatch(r"[\w-]+", block["id"]) and block["id"] not in calls, "tool_use: bad id")
            require(isinstance(block["input"], dict), "tool_use: input must be an object")
            kept = blocks[0]["type"] == "thinking" or not block["id"].startswith(OWN_ID)
            require(kept, f"messages.{n}: thinking blocks must be returned with their tool_use")
            calls[block["id"]] = block["name"]
        else:
            _text(block)
    return calls


def _check_schema(schema):
    require(not is_recursive(schema), "recursive schemas are not supported")
    for each in subschemas(schema):
        require(not (bad := UNSUPPORTED & set(each)), f"schema: {sorted(bad)} is not supported")
        require(each.get("minItems", 0) <= 1, "schema: minItems above 1 is not supported")
        if each.get("type") == "object":
            require(each.get("additionalProperties") is False, "schema: objects must be closed")


def _in_order(body):
    content = [block for message in body["messages"] for block in _blocks(message["content"])]
    return [*body.get("tools", []), *_blocks(body.get("system", [])), *content]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(block):
    require(block["type"] == "text" and block["text"], "text content blocks must be non-empty")
    return block["text"]


def _unmarked(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]
