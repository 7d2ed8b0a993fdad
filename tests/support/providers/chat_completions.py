"""OpenAI's chat completions. For an id that is not `gpt-…`, it acts as a local server that needs no key."""

import json
import re
import secrets

from tests.support.providers.exchange import (
    KEYS,
    Conversation,
    digest,
    png,
    require,
    require_fields,
    split_schema,
    subschemas,
)

OPTIONAL = ("stream", "tools", "tool_choice", "response_format", "prompt_cache_options", "reasoning_effort")
OPTIONAL += ("stream_options",)
OWN_ID = "call_fake"
CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
STOPS = {"truncation": "length", "continuation": "length"}


def error(status, message, kind=None):
    code = CODES.get(status)
    if kind == "quota":
        status, code, message = 429, "insufficient_quota", "You exceeded your current quota."
    if kind == "overflow":
        status, code = 400, "context_length_exceeded"
        message = "This model's maximum context length is 400000 tokens."
    family = "server_error" if status >= 500 else "invalid_request_error"
    return status, {"error": {"message": message, "type": family, "param": None, "code": code}}


def read(path, headers, body):
    require(path == "/v1/chat/completions", f"unknown URL {path}", 404)
    local = not body["model"].startswith("gpt-")
    key = headers.get("authorization", "").removeprefix("Bearer ")
    require(local or key == KEYS["openai"], f"Incorrect API key provided: {key}", 401)
    limit = "max_tokens" if local else "max_completion_tokens"
    require_fields(body, ("model", "messages", limit), OPTIONAL)
    require(body.get("stream") or "stream_options" not in body, "stream_options: only with stream")
    require(body.get("tool_choice", "auto") == "auto", "tool_choice: cannot be forced")
    require(body.get("tools") or not {"tools", "tool_choice"} & set(body), "tools: must not be empty")
    require(not (local and "tools" in body and "response_format" in body), "cannot use a grammar with tools")
    system = [_text(each) for each in body["messages"] if each["role"] in ("system", "developer")]
    instructions, schema = split_schema("\n\n".join(system))
    if form := body.get("response_format", {}).get("json_schema"):
        _check_schema(form, schema := form["schema"])
    functions = [tool["function"] for tool in body.get("tools", [])]
    for function in functions:
        _check_schema(function, function["parameters"])
    tools = [function["name"] for function in functions]
    conversation = Conversation("openai", body["model"], instructions, schema, tools, body[limit])
    _read_messages(body, conversation)
    return conversation


def pieces(body):
    # A cache marker turns a message's text into a list of parts, and is no change to the prefix.
    return [body.get("tools"), *({**message, "content": _text(message)} for message in body["messages"])]


def breakpoints(body):
    return None  # Caching is implicit.


def write(body, said):
    usage = said.usage
    message = {"role": "assistant", "content": said.text or None}
    if said.calls:
        message["tool_calls"] = [
            {
                "id": f"{_id_prefix(body)}{n}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for n, call in enumerate(said.calls)
        ]
    if said.fault == "refusal":
        message["refusal"] = "I can't help with that."
    stop = STOPS.get(said.fault, "tool_calls" if said.calls else "stop")
    reply = {
        "id": "chatcmpl-" + secrets.token_hex(8),
        "object": "chat.completion",
        "created": 1_800_000_000,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": stop}],
    }
    if said.fault != "no_usage":
        reply["usage"] = {
            "prompt_tokens": usage.input,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens": usage.output,
            "completion_tokens_details": {"reasoning_tokens": usage.thinking},
            "total_tokens": usage.input + usage.output,
        }
    if not body.get("stream"):
        return "application/json", json.dumps(reply)
    chunks = [{"choices": [{"index": 0, "delta": message}]}]
    if said.fault != "cut":
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]})
        if body.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": reply.get("usage")})
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in [*map(json.dumps, chunks), "[DONE]"])


def _read_messages(body, conversation):
    messages, open_calls = body["messages"], {}
    for n, message in enumerate(messages):
        if message["role"] == "tool":
            require(message["tool_call_id"] in open_calls, "a tool message must answer a preceding tool call")
            conversation.tool_results.append((open_calls.pop(message["tool_call_id"]), _text(message)))
            continue
        require(not open_calls, "tool_calls must be followed by a tool message for each")
        if message["role"] == "assistant":
            conversation.turn += 1
            open_calls = {call["id"]: call["function"]["name"] for call in message.get("tool_calls", [])}
            require(open_calls or message.get("content"), "an assistant message needs content or tool_calls")
            own = _id_prefix({**body, "messages": messages[:n]})
            for identity in open_calls:
                require(len(identity) <= 40, "tool call id: too long")
                require(identity.startswith(own) or not identity.startswith(OWN_ID), "the prefix has changed")
        elif message["role"] == "user":
            conversation.texts += filter(None, [_text(message)])
            for part in message["content"] if isinstance(message["content"], list) else ():
                if part["type"] == "image_url":
                    require(body["model"].startswith("gpt-"), "this model does not take images")
                    conversation.images.append(png(*part["image_url"]["url"][5:].split(";base64,")))
        else:
            require(message["role"] in ("system", "developer"), f"messages[{n}].role: invalid")
    require(not open_calls and conversation.texts, "the conversation must wait for the assistant")


def _check_schema(holder, schema):
    require(re.fullmatch(r"[\w-]{1,64}", holder["name"]), "name: does not match the pattern")
    require(schema.get("type") == "object", "the root schema must be an object")
    for each in subschemas(schema) if holder.get("strict") else ():
        require(not (bad := {"default", "oneOf", "allOf"} & set(each)), f"{sorted(bad)} is not permitted")
        require("$ref" not in each or len(each) == 1, "$ref cannot have keywords beside it")
        if each.get("type") == "object":
            require(each.get("additionalProperties") is False, "additionalProperties must be false")
            require(set(each.get("required", [])) == set(each["properties"]), "every key must be required")


def _id_prefix(body):
    return OWN_ID + digest(pieces(body))


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
