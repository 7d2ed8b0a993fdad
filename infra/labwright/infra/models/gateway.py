"""One request through pydantic-ai. Its messages and errors go no further than this module."""

import re
from dataclasses import replace
from typing import Self

import httpx2
from pydantic_ai import direct, exceptions, messages
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from labwright.infra.errors import Mendable, StepError
from labwright.infra.models import prices, sdks
from labwright.infra.models.conversation import WEB_SEARCHES, Conversation, Reply, Stop, Tokens, ToolCall
from labwright.infra.models.providers import PROVIDERS, CallFailed, without_keys

TIMEOUT_SECONDS = 900.0
SCHEMA_IN_WORDS = "Give your final answer as one JSON object, and nothing else, in this schema:\n{schema}"
_STOPS: dict[str | None, Stop] = {"length": "truncated", "content_filter": "refused", "error": "malformed"}


class Client:
    """One provider's model, with a connection that closes when the block ends."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._kind, _, name = model.partition(":")
        self._provider = provider = PROVIDERS[self._kind]
        self._compatible = self._kind == "openai" and prices.list_price(model) is None
        self._http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=15),
            trust_env=not provider.on_this_machine,  # A proxy cannot reach our loopback.
        )
        if self._kind == "anthropic":
            self._sdk = sdks.anthropic_model(name, provider, self._http)
        elif self._kind == "google":
            self._sdk = sdks.google_model(name, provider, self._http)
        else:
            self._sdk = sdks.openai_model(name, provider, self._http, compatible=self._compatible)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def complete(self, conversation: Conversation, output_limit: int) -> Reply:
        """Sends one request. Raises `CallFailed` unless a reply came back that can be paid for."""
        history = self._history(conversation)
        parameters = self._parameters(conversation)
        # Writing to a cache costs extra, so a conversation is marked only if it is likely to go on.
        growing = bool(conversation.opening.tools or conversation.exchanges)
        settings = ModelSettings(
            max_tokens=output_limit, request_timeout=TIMEOUT_SECONDS, cache={"messages": growing}
        )
        if conversation.opening.tools and self._sdk.profile.get(
            "openai_chat_function_tools_require_reasoning_off"
        ):
            settings["thinking"] = False
        try:
            if self._kind == "anthropic":  # It requires streaming for long replies.
                async with direct.model_request_stream(
                    self._sdk, history, model_settings=settings, model_request_parameters=parameters
                ) as stream:
                    async for _ in stream:
                        pass
                response = stream.get()
            else:
                response = await direct.model_request(
                    self._sdk, history, model_settings=settings, model_request_parameters=parameters
                )
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            raise self._failure(error) from None  # The chain holds the request, and so the key.
        if response.state == "incomplete":
            raise CallFailed("the reply broke off midway", maybe_billed=True)
        return self._reply(response)

    def _parameters(self, conversation: Conversation) -> ModelRequestParameters:
        schema, tools = conversation.opening.answer_schema or {}, conversation.opening.tools
        profile = self._sdk.profile
        beside_tools = not self._compatible and (
            self._kind != "google" or profile.get("google_supports_tool_combination", False)
        )
        native = profile.get("supports_json_schema_output", False) and (beside_tools or not tools)
        searching = conversation.opening.searches_web
        native = native and not searching  # Claude refuses a schema beside the citations that a search adds.
        # Gemini has no such cap, and pydantic-ai refuses to drop one silently.
        search = WebSearchTool(max_uses=WEB_SEARCHES if self._kind == "anthropic" else None)
        name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.get("title", "Answer"))[:64]
        return ModelRequestParameters(
            instruction_parts=[messages.InstructionPart(content=conversation.instructions)],
            function_tools=[
                ToolDefinition(
                    name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
                )
                for tool in tools
            ],
            native_tools=[search] if searching else [],
            output_mode="native" if native else "prompted",
            output_object=OutputObjectDefinition(json_schema=schema, name=name),
            # A local server turns the schema into a grammar, and never shows it to the model.
            prompted_output_template=SCHEMA_IN_WORDS if self._compatible or not native else None,
        )

    def _history(self, conversation: Conversation) -> list[messages.ModelMessage]:
        opening = [messages.UserPromptPart(text) for text in conversation.opening.texts]
        if conversation.images:
            pages = [messages.BinaryContent(image, media_type="image/png") for image in conversation.images]
            opening.append(messages.UserPromptPart(pages))
        history: list[messages.ModelMessage] = [messages.ModelRequest(opening)]
        for reply, prompt in conversation.exchanges:
            parts: list[messages.ModelRequestPart] = [
                messages.ToolReturnPart(call.name, result, call.id)
                for call, result in zip(reply.calls, prompt.results, strict=True)
            ]
            parts += [messages.UserPromptPart(text) for text in prompt.texts]
            history += [self._response(reply), messages.ModelRequest(parts)]
        return history

    def _response(self, reply: Reply) -> messages.ModelMessage:
        whole = reply.stop == "complete" and (reply.calls or reply.text.strip())
        if reply.native and whole and reply.model.startswith(f"{self._kind}:"):
            return messages.ModelMessagesTypeAdapter.validate_json(reply.native)[0]
        if reply.calls:
            return messages.ModelResponse(
                [messages.ToolCallPart(call.name, call.arguments, call.id) for call in reply.calls]
            )
        return messages.ModelResponse([messages.TextPart(reply.text.strip() or "(no reply)")])

    def _reply(self, response: messages.ModelResponse) -> Reply:
        details, usage = response.provider_details or {}, response.usage
        stop = _STOPS.get(response.finish_reason, "complete")
        if details.get("finish_reason") == "model_context_window_exceeded":
            stop = "overflowed"
        reasons = (
            details.get(key) for key in ("finish_reason", "block_reason", "refusal_category", "refusal")
        )
        calls = [
            ToolCall(id=call.tool_call_id, name=call.tool_name, arguments=call.args_as_json_str())
            for call in response.tool_calls
        ]
        # What a model says before a search is not its answer.
        searches = [
            n for n, part in enumerate(response.parts) if isinstance(part, messages.NativeToolReturnPart)
        ]
        searches = [
            n for n in searches if any(isinstance(part, messages.TextPart) for part in response.parts[n:])
        ]
        return Reply(
            model=self._model,
            text=replace(response, parts=response.parts[max(searches, default=-1) + 1 :]).text or "",
            calls=tuple(calls) if stop == "complete" else (),  # Half an edit must never run.
            stop=stop,
            detail=", ".join(str(reason) for reason in reasons if reason),
            tokens=Tokens(
                input=usage.input_tokens,
                cache_read=usage.cache_read_tokens,
                cache_write=usage.cache_write_tokens,
                output=usage.output_tokens,
                web_searches=getattr(usage, "web_searches", 0),
            ),
            # The URL may hold a password, and the log is published.
            native=messages.ModelMessagesTypeAdapter.dump_json(
                [replace(response, provider_url=None)]
            ).decode(),
        )

    def _failure(self, error: Exception) -> CallFailed:
        status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
        api_error = error if isinstance(error, exceptions.ModelAPIError) else None
        said = without_keys(_message_in(api_error.body if api_error else None) or str(error))
        said = " ".join((f"HTTP {status}: {said}" if status else said).split())[:300].rstrip(".")
        midway = bool(api_error and api_error.in_stream)
        other = "resume with another --model"
        match error:
            case exceptions.ModelContextWindowExceededError():
                cause = f"the request does not fit the context window ({said})"
                return CallFailed(cause, outcome=StepError, maybe_billed=midway, too_long=True)
            case exceptions.ModelAuthenticationError():
                # Not the provider's words, which may quote a part of the key.
                cause = f"the key was refused (HTTP {status}). Set {self._provider.key_variable} and resume."
            case exceptions.ModelQuotaExceededError():
                cause = (
                    f"the account's quota or credit is used up ({said}). Add to it and resume, or {other}."
                )
            case exceptions.ModelNotFoundError():
                where = f" and {self._provider.url_variable}" if self._provider.url else ""
                cause = f"there is no such model ({said}). Check its id{where}, or {other}."
            case exceptions.ModelRequestRejectedError() | exceptions.UserError():
                cause = f"the request was rejected ({said}). Mend that, or {other}."
            case exceptions.ModelConnectionError(phase="connect" | "pool"):
                return CallFailed(f"cannot connect to {self._provider.host or self._kind} ({said})")
            case _:
                # An error status is not billed, unless it only says that a gateway stopped waiting.
                billed = midway or status in (None, 408, 504, 524)
                wait = api_error.retry_after if api_error else None
                return CallFailed(said, maybe_billed=billed, retry_after=wait)
        return CallFailed(cause, outcome=Mendable, maybe_billed=midway)


def _message_in(body: object) -> str:
    if isinstance(body, dict):
        return _message_in(body.get("error") or body.get("message"))
    return body if isinstance(body, str) else ""
