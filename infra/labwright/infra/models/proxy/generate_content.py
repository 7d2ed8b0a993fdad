"""Gemini's generateContent."""

import json
import re

from labwright.infra.models.conversation import Reply, Tokens, ToolCall
from labwright.infra.models.proxy.wire import Json, Outgoing, Refused, allow, capped, only

URL = "https://generativelanguage.googleapis.com"
FIELDS = ("systemInstruction", "contents", "tools", "toolConfig", "safetySettings")
SAMPLING = ("thinkingConfig", "temperature", "topP", "topK", "stopSequences")
FORMATS = ("responseMimeType", "responseSchema", "responseJsonSchema")
PARTS = ("text", "thought", "thoughtSignature", "functionCall", "functionResponse", "inlineData")


def credentials(key: str) -> dict[str, str]:
    return {"x-goog-api-key": key}


def outgoing(path: str, body: Json, model: str, limit: int) -> Outgoing:
    route = re.fullmatch(r"/(v1|v1beta)/models/[^:]+:(generateContent|streamGenerateContent)", path)
    if not route:
        raise Refused(f"a google: model is served at /v1beta/models/ID:generateContent, and not at {path}")
    settings = body.get("generationConfig") or {}
    limit = capped(settings.get("maxOutputTokens"), limit)
    sent = only(body, FIELDS)
    sent["generationConfig"] = only(settings, SAMPLING + FORMATS) | {"maxOutputTokens": limit}
    allow((kind for tool in sent.get("tools", []) for kind in tool), ("functionDeclarations",), "tool")
    contents = [sent.get("systemInstruction", {}), *sent["contents"]]
    parts = [part for content in contents for part in content.get("parts", [])]
    results = [part[kind] for part in parts for kind in part if kind == "functionResponse"]
    parts += [part for result in results for part in result.get("parts", [])]
    allow((kind for part in parts for kind in part), PARTS, "content")
    images = [part["inlineData"]["mimeType"].partition("/")[0] for part in parts if "inlineData" in part]
    allow(images, ("image",), "media type")
    path = f"/{route[1]}/models/{model}:{route[2]}" + "?alt=sse" * route[2].startswith("stream")
    return Outgoing(path, sent, limit, len(images), sent.get("systemInstruction"), sent["contents"])


def reply(model: str, events: list[Json]) -> Reply | None:
    usage: Json = {}
    parts: list[Json] = []
    stop = None
    for event in events:
        candidate = (event.get("candidates") or [{}])[0]
        usage |= event.get("usageMetadata", {})
        parts += candidate.get("content", {}).get("parts", [])
        stop = candidate.get("finishReason") or event.get("promptFeedback", {}).get("blockReason") or stop
    if stop is None:
        return None
    return Reply(
        model=model,
        text="".join(part.get("text", "") for part in parts if not part.get("thought")),
        calls=tuple(
            ToolCall(id=call.get("id", ""), name=call["name"], arguments=json.dumps(call.get("args", {})))
            for part in parts
            if (call := part.get("functionCall"))
        ),
        detail=stop,
        tokens=Tokens(
            input=usage.get("promptTokenCount", 0),
            cache_read=usage.get("cachedContentTokenCount", 0),
            output=usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),
        ),
    )
