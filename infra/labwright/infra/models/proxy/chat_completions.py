"""OpenAI's chat completions."""

from labwright.infra.models import prices
from labwright.infra.models.conversation import Reply, Tokens, ToolCall
from labwright.infra.models.proxy.wire import Json, Outgoing, Refused, allow, capped, only

URL = "https://api.openai.com/v1"
FIELDS = ("messages", "tools", "tool_choice", "parallel_tool_calls", "response_format", "stream", "stop")
SETTINGS = ("reasoning_effort", "temperature", "top_p")


def credentials(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key or 'none'}"}


def outgoing(path: str, body: Json, model: str, limit: int) -> Outgoing:
    if path != "/v1/chat/completions":
        raise Refused(f"an openai: model is served at /v1/chat/completions, and not at {path}")
    limit = capped(body.get("max_completion_tokens") or body.get("max_tokens"), limit)
    # Other servers know the output limit by its old name.
    limit_name = "max_completion_tokens" if prices.list_price(f"openai:{model}") else "max_tokens"
    sent: Json = only(body, FIELDS + SETTINGS) | {"model": model, limit_name: limit}
    if sent.get("stream"):
        sent["stream_options"] = {"include_usage": True}
    allow((tool["type"] for tool in sent.get("tools", [])), ("function",), "tool")
    messages = sent["messages"]
    parts = [part for each in messages if isinstance(each.get("content"), list) for part in each["content"]]
    allow((part["type"] for part in parts), ("text", "image_url"), "content")
    images = [part["image_url"]["url"].partition(":")[0] for part in parts if part["type"] == "image_url"]
    allow(images, ("data",), "image source")
    system = [each for each in messages if each["role"] in ("system", "developer")]
    rest = [each for each in messages if each not in system]
    return Outgoing("/chat/completions", sent, limit, len(images), system, rest)


def reply(model: str, events: list[Json]) -> Reply | None:
    usage: Json = {}
    calls: dict[int, dict[str, str]] = {}
    text, stop = "", None
    for event in events:
        choice = (event.get("choices") or [{}])[0]
        message = choice.get("message") or choice.get("delta") or {}
        usage, stop = event.get("usage") or usage, choice.get("finish_reason") or stop
        text += message.get("content") or ""
        for place, piece in enumerate(message.get("tool_calls") or []):
            call = calls.setdefault(piece.get("index", place), dict.fromkeys(("id", "name", "arguments"), ""))
            for field in call:
                call[field] += piece.get(field) or piece.get("function", {}).get(field) or ""
    if stop is None:
        return None
    return Reply(
        model=model,
        text=text,
        calls=tuple(ToolCall(**call) for call in calls.values()),
        detail=stop,
        tokens=Tokens(
            input=usage.get("prompt_tokens", 0),
            cache_read=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            output=usage.get("completion_tokens", 0),
        ),
    )
