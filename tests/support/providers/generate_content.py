"""Gemini's generateContent."""

import base64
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
)

STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
STOPS = {"truncation": "MAX_TOKENS", "continuation": "CONTINUATION"}
SETTINGS = ("responseMimeType", "responseJsonSchema", "responseModalities", "thinkingConfig")
SETTINGS += ("temperature", "topP", "topK")
FOREIGN_SIGNATURE = b"skip_thought_signature_validator"
OWN_ID = "gemini_fake"
BAD_KEY = "API key not valid. Please pass a valid API key."


def error(status, message, kind=None):
    details = []
    if kind == "quota":
        status, message = 429, "You exceeded your current quota, please check your plan and billing details."
        violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
        details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]
    if kind == "overflow":
        status = 400
        message = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
    if message == BAD_KEY:
        details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
    name = STATUSES.get(status, "INTERNAL")
    return status, {"error": {"code": status, "message": message, "status": name, "details": details}}


def read(path, headers, body):
    require(headers.get("x-goog-api-key") == KEYS["google"], BAD_KEY)
    require(
        route := re.fullmatch(r"/v1(?:beta)?/models/([^:]+):(?:g|streamG)enerateContent", path),
        "no such method",
        404,
    )
    model = route[1]
    known = model.startswith("gemini-") and model != "gemini-2.5-flash"
    require(known, f"models/{model} is not found for API version v1beta", 404)
    require_fields(body, ("contents", "generationConfig"), ("systemInstruction", "tools", "toolConfig"))
    settings = body["generationConfig"]
    require_fields(settings, ("maxOutputTokens",), SETTINGS)
    require(1 <= settings["maxOutputTokens"] <= 65_536, "maxOutputTokens: out of range")
    mode = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode")
    require(mode != "ANY", "function calling cannot be forced beside a response schema")
    system = body.get("systemInstruction", {}).get("parts", [])
    instructions, schema = split_schema("\n\n".join(part["text"] for part in system))
    if "responseJsonSchema" in settings:
        require(settings.get("responseMimeType") == "application/json", "a schema needs the JSON mime type")
        schema = settings["responseJsonSchema"]
    tools = [
        tool["name"] for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])
    ]
    require(all(re.fullmatch(r"[A-Za-z_][\w.:-]{0,63}", name) for name in tools), "invalid function name")
    conversation = Conversation("google", model, instructions, schema, tools, settings["maxOutputTokens"])
    conversation.searches_web = _searches(body)
    _read_contents(body, conversation)
    return conversation


def _searches(body):
    return any("googleSearch" in group for group in body.get("tools", []))


def pieces(body):
    return [body.get("systemInstruction"), body.get("tools"), *body["contents"]]


def breakpoints(body):
    return None  # Caching is implicit.


def write(body, said):
    usage = said.usage
    parts = [{"text": said.text}] if said.text else []
    for call in said.calls:
        identity = OWN_ID + secrets.token_hex(8)
        parts.append({"functionCall": {"id": identity, "name": call.name, "args": call.arguments}})
    if parts:
        parts[0]["thoughtSignature"] = base64.b64encode(_signature(body)).decode()
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": STOPS.get(said.fault, "STOP")}
    if _searches(body):
        found = [{"web": {"uri": "https://example.org/paper", "title": "A paper"}}]
        candidate["groundingMetadata"] = {"webSearchQueries": ["one", "two"], "groundingChunks": found}
    if said.fault == "continuation":
        candidate["continuationToken"] = base64.b64encode(b"more").decode()
    reply = {"responseId": secrets.token_hex(8), "candidates": [candidate]}
    if said.fault == "refusal":
        reply = {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
    if said.fault != "no_usage":
        reply["usageMetadata"] = {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output - usage.thinking,
            "thoughtsTokenCount": usage.thinking,
            "totalTokenCount": usage.input + usage.output,
        }
    return "application/json", json.dumps(reply)


def _read_contents(body, conversation):
    contents, open_calls = body["contents"], []
    require(contents and contents[0]["role"] == contents[-1]["role"] == "user", "the user must open and end")
    for n, content in enumerate(contents):
        parts = content["parts"]
        require(parts, f"contents[{n}].parts must not be empty")
        responses = [part["functionResponse"] for part in parts if "functionResponse" in part]
        paired = [response["name"] for response in responses] == open_calls
        require(paired, "function response parts must match the function call parts of the turn before")
        open_calls = []
        if content["role"] == "user":
            for response in responses:
                conversation.tool_results.append((response["name"], *response["response"].values()))
            conversation.texts += [part["text"] for part in parts if "text" in part]
            inline = [part["inlineData"] for part in parts if "inlineData" in part]
            conversation.images += [
                png(each.get("mimeType") or each["mime_type"], each["data"]) for each in inline
            ]
            continue
        require(content["role"] == "model", "please use a valid role: user, model")
        conversation.turn += 1
        own = _signature({**body, "contents": contents[:n]})
        for part in parts:
            given = base64.urlsafe_b64decode(part.get("thoughtSignature", ""))
            if call := part.get("functionCall"):
                wanted = own if call.get("id", "").startswith(OWN_ID) else FOREIGN_SIGNATURE
                require(open_calls or given == wanted, "function call is missing a valid thought_signature")
                open_calls.append(call["name"])
            else:
                require(given in (b"", own), "corrupted thought signature")


def _signature(body):
    return b"\xfb\xff" + digest(pieces(body)).encode()  # These bytes differ between the base64 alphabets.
