"""One model call: found in the log, or made, logged and paid for."""

import asyncio
import os
import random
import time
from contextlib import AbstractContextManager

import structlog

from labwright.contracts import subjects
from labwright.contracts.spending import ModelCalled
from labwright.infra import meters, places, tracing
from labwright.infra.errors import Mendable, StepError
from labwright.infra.ledger import DOLLARS
from labwright.infra.models import pacing, prices, providers, recording, relay, window
from labwright.infra.models.choice import output_limit, preflight, sees_images
from labwright.infra.models.conversation import Conversation, Reply, Tokens
from labwright.infra.models.providers import CallFailed
from labwright.infra.work import GATE_POLL_SECONDS, Work

BACKOFF_SECONDS = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0)
LONGEST_WAIT_SECONDS = 300
MOST_CUT_OFF = 3  # Each one takes its worst case from the budget.
FRAMING_TOKENS = 2000  # What a provider adds to a request to explain tools and structured output.
MESSAGE_TOKENS = 64  # The same for each message and tool call.
BYTES_PER_TOKEN = 4  # On average.
IMAGE_TOKENS = 4000  # For a page at the size that we send.
# No provider caps what a web search adds to a call, so this is a generous allowance and not a bound.
SEARCH_ALLOWANCE = Tokens(input=200_000, web_searches=20)

logger = structlog.get_logger()


async def next_reply(work: Work, conversation: Conversation) -> Reply:
    """The reply to the conversation as it stands, always read back from the log."""
    call_id = conversation.call_id(work.step)
    failures: list[CallFailed] = []
    while (entry := await work.log.last(subjects.call(work.run, work.service, call_id))) is None:
        model = (await work.allowance()).models.get(conversation.role)
        if model is None:
            raise Mendable(f"the role {conversation.role} has no model. Resume with --model.")
        try:
            with call_span(conversation.role, model):
                await _call(work, conversation, model)
        except CallFailed as failure:
            failures.append(failure)
            await back_off(work, model, failures)
    if not isinstance(called := entry.event, ModelCalled):
        raise StepError(f"the log's entry for {call_id} is not a model call")
    await DOLLARS.settle(work, call_id, called.cost)  # A crash may have come between the two writes.
    return Reply.model_validate_json(await work.artifacts.get(called.reply))


async def _call(work: Work, conversation: Conversation, model: str) -> None:
    if faults := await asyncio.to_thread(preflight, {conversation.role: model}):
        raise Mendable(" ".join(faults))
    if conversation.images and not sees_images(model):
        raise StepError(f"{model} is not known to read images")
    kind, _, folder = model.partition(":")
    if kind in providers.PROVIDERS:
        await _call_provider(work, conversation, model)
        return
    began = time.monotonic()
    if kind == "relay":
        reply = await relay.ask_relay(work, conversation)
    else:
        folder = str(places.recording_of(folder)) if kind == "demo" else folder
        reply = await recording.play(work, conversation, folder, record=kind == "record")
    await _log_call(work, conversation, reply, 0, time.monotonic() - began)


async def _call_provider(work: Work, conversation: Conversation, model: str) -> None:
    call_id = conversation.call_id(work.step)
    price = prices.price_of(model)
    assert price is not None, "the preflight refuses a model with no price"
    limit, tokens = output_limit(conversation.role), window.tokens_of(model)
    # An agent can read a file again. A judge must not be shown a part of the evidence as the whole.
    if conversation.opening.tools:
        conversation = window.fitted(conversation, tokens)
        limit = min(limit, int(tokens * window.REPLY_SHARE))
    worst = prices.worst_case(price, most_input_tokens(conversation), limit)
    worst += price(SEARCH_ALLOWANCE) if conversation.opening.searches_web else 0
    async with await asyncio.to_thread(providers.connect, model) as client:
        await pacing.wait_turn(work, model, most_input_tokens(conversation) / BYTES_PER_TOKEN)
        if worst:
            await DOLLARS.reserve(work, call_id, worst)
        await work.keep_lease()
        cost: float | None = None
        try:
            began = time.monotonic()
            reply = await client.complete(conversation, limit)
            # A server that reports no usage must not be a way past the budget.
            cost = price(reply.tokens) if reply.tokens.input else worst
            await _log_call(work, conversation, reply, cost, time.monotonic() - began)
        except CallFailed as failure:
            cost = None if failure.maybe_billed else 0
            if not (failure.too_long and conversation.opening.tools and window.shrink(model, tokens)):
                raise
        finally:
            release = DOLLARS.abandon(work, call_id) if cost is None else DOLLARS.settle(work, call_id, cost)
            await asyncio.shield(release)


def most_input_tokens(conversation: Conversation) -> int:
    """An upper bound that needs no tokeniser: no token is shorter than a byte."""
    opening = conversation.opening
    # Schemas count twice, since a provider may lay them out more loosely or repeat them.
    schemas = opening.model_dump_json(exclude={"texts"})
    texts = [conversation.instructions, *opening.texts, schemas, schemas]
    thinking = 0
    for reply, prompt in conversation.exchanges:
        texts += [
            reply.text,
            *(call.model_dump_json() for call in reply.calls),
            *prompt.results,
            *prompt.texts,
        ]
        thinking += reply.tokens.output  # It comes back as input, and we never see all of its text.
    images = IMAGE_TOKENS * len(opening.images)
    return FRAMING_TOKENS + images + thinking + sum(len(text.encode()) + MESSAGE_TOKENS for text in texts)


async def _log_call(
    work: Work, conversation: Conversation, reply: Reply, cost: float, seconds: float
) -> None:
    called = ModelCalled(
        role=conversation.role,
        model=reply.model,
        instructions=await work.artifacts.put(conversation.instructions),
        prompt=await work.artifacts.put(conversation.latest.model_dump_json()),
        reply=await work.artifacts.put(reply.model_dump_json()),
        input_tokens=reply.tokens.input,
        cached_tokens=reply.tokens.cache_read,
        output_tokens=reply.tokens.output,
        cost=cost,
        seconds=round(seconds, 3),
    )
    await record(work, conversation.call_id(work.step), called)


def call_span(role: str, model: str) -> AbstractContextManager[object]:
    kind = model.partition(":")[0]  # A recording's name is a folder.
    named = {"gen_ai.request.model": model if kind in providers.PROVIDERS else kind, "labwright.role": role}
    return tracing.span(f"chat {role}", None, **named)


async def record(work: Work, call_id: str, called: ModelCalled) -> None:
    await work.log.once(subjects.call(work.run, work.service, call_id), called)
    labels = {"role": called.role, "model": called.model}
    meters.record("labwright.model.duration", called.seconds, **labels)
    meters.count("labwright.model.cost", called.cost, **labels)
    attributes: dict[str, str | float] = {"labwright.cost": called.cost}
    for kind in ("input", "cached", "output"):
        attributes[f"gen_ai.usage.{kind}_tokens"] = tokens = getattr(called, f"{kind}_tokens")
        meters.count("labwright.model.tokens", tokens, kind=kind, **labels)
    if os.environ.get("LABWRIGHT_TRACE_PROMPTS") == "1":
        for part in ("prompt", "reply"):
            attributes[f"labwright.{part}"] = await work.artifacts.text(getattr(called, part))
    tracing.describe(attributes)


async def back_off(work: Work, model: str, failures: list[CallFailed]) -> None:
    """Returns when it is time to try again, or raises what the failure means for the step."""
    failure = failures[-1]
    if failure.outcome:
        raise failure.outcome(f"{model}: {failure}")
    mend = "Resume when it is back, or with another --model."
    if len(failures) > len(BACKOFF_SECONDS) or sum(each.maybe_billed for each in failures) >= MOST_CUT_OFF:
        raise Mendable(f"{model} is unavailable after {len(failures)} attempts: {failure}. {mend}")
    wait = failure.retry_after
    if wait is None:
        wait = BACKOFF_SECONDS[len(failures) - 1] * random.uniform(0.75, 1.25)
    if wait > LONGEST_WAIT_SECONDS:
        raise Mendable(f"{model} asks for a wait of {wait / 60:.0f} minutes: {failure}. {mend}")
    if failure.retry_after:
        await pacing.hold_off(work, model, wait)
    logger.info("model call failed; trying again", model=model, cause=str(failure), wait=round(wait, 1))
    deadline = time.monotonic() + wait
    while (left := deadline - time.monotonic()) > 0:
        await work.allowance()
        await asyncio.sleep(min(left, GATE_POLL_SECONDS))
