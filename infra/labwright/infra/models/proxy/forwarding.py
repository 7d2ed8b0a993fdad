"""One request of an outside agent: checked, reserved for, sent, logged and paid for."""

import asyncio
import json
import time
from dataclasses import dataclass

from labwright.contracts import subjects
from labwright.contracts.settings import Role
from labwright.contracts.spending import ModelCalled
from labwright.contracts.steps.agents import AgentAsked
from labwright.infra.errors import Mendable
from labwright.infra.ledger import DOLLARS
from labwright.infra.models import calls, choice, pacing, prices
from labwright.infra.models.conversation import Prompt, Reply
from labwright.infra.models.providers import PROVIDERS, CallFailed
from labwright.infra.models.proxy import chat_completions, generate_content, messages_api, upstream
from labwright.infra.models.proxy.upstream import Response as Response
from labwright.infra.models.proxy.wire import Outgoing, Refused, Wire, events_in
from labwright.infra.work import Work

WIRES: dict[str, Wire] = {"anthropic": messages_api, "google": generate_content, "openai": chat_completions}
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


async def forward(work: Work, role: Role, model: str, asked: AgentAsked) -> Response:
    """Raises `Mendable` for a reached budget, a bad key or an outage."""
    if faults := await asyncio.to_thread(choice.preflight, {role: model}):
        raise Mendable(" ".join(faults))
    kind, _, name = model.partition(":")
    body = b"".join([await work.artifacts.get(piece) for piece in asked.body])
    try:
        outgoing = WIRES[kind].outgoing(asked.path, json.loads(body), name, choice.output_limit(role))
        data = json.dumps(outgoing.body, ensure_ascii=False).encode(errors="replace")
    except Refused as error:
        return upstream.refusal(str(error))
    except MALFORMED as error:
        return upstream.refusal(f"this is not a request in the format of {kind} ({error!r:.200})")
    call = _Call(work, role, model, asked, outgoing, data)
    failures: list[CallFailed] = []
    while True:
        try:
            with calls.call_span(role, model):
                return await call.make()
        except CallFailed as failure:
            failures.append(failure)
            await calls.back_off(work, model, failures)


async def settle(work: Work, call_id: str) -> Reply | None:
    """The logged reply, if any. It ends the reservation that a killed worker may have left."""
    entry = await work.log.last(subjects.call(work.run, work.service, call_id))
    if entry is None or not isinstance(called := entry.event, ModelCalled):
        await DOLLARS.abandon(work, call_id)
        return None
    await DOLLARS.settle(work, call_id, called.cost)
    return Reply.model_validate_json(await work.artifacts.get(called.reply))


@dataclass(frozen=True)
class _Call:
    work: Work
    role: Role
    model: str
    asked: AgentAsked
    outgoing: Outgoing
    data: bytes

    async def make(self) -> Response:
        work, call_id = self.work, self.asked.call
        price = prices.price_of(self.model)
        assert price is not None, "the preflight refuses a model with no price"
        # No token is shorter than a byte.
        most = calls.FRAMING_TOKENS + len(self.data) + calls.IMAGE_TOKENS * self.outgoing.images
        worst = prices.worst_case(price, most, self.outgoing.output_limit)
        await pacing.wait_turn(work, self.model, most / calls.BYTES_PER_TOKEN)
        await DOLLARS.reserve(work, call_id, worst)
        await work.keep_lease()
        cost: float | None = None
        try:
            began = time.monotonic()
            response, reply = await self._send()
            if reply is None:
                cost = 0
            else:
                # A server that reports no usage must not be a way past the budget.
                cost = price(reply.tokens) if reply.tokens.input else worst
                await self._log(reply, cost, time.monotonic() - began)
            return response
        except CallFailed as failure:
            cost = None if failure.maybe_billed else 0
            raise
        finally:
            release = DOLLARS.abandon(work, call_id) if cost is None else DOLLARS.settle(work, call_id, cost)
            await asyncio.shield(release)

    async def _send(self) -> tuple[Response, Reply | None]:
        kind = self.model.partition(":")[0]
        provider, wire = PROVIDERS[kind], WIRES[kind]
        url = (provider.url or wire.URL).rstrip("/") + self.outgoing.path
        headers = self.asked.headers | wire.credentials(provider.key)
        response = await upstream.post(provider, url, headers, self.data)
        if response.status != 200:
            return response, None
        try:
            reply = wire.reply(self.model, events_in(response.text))
        except MALFORMED as error:
            raise CallFailed(f"the reply cannot be read ({error!r:.200})", maybe_billed=True) from error
        if reply is None:
            raise CallFailed("the reply broke off midway", maybe_billed=True)
        return response, reply

    async def _log(self, reply: Reply, cost: float, seconds: float) -> None:
        artifacts, messages = self.work.artifacts, self.outgoing.messages
        replies = (n for n, message in enumerate(messages) if message.get("role") in ("assistant", "model"))
        added = Prompt(texts=tuple(map(json.dumps, messages[max(replies, default=-1) + 1 :])))
        called = ModelCalled(
            role=self.role,
            model=self.model,
            instructions=await artifacts.put(json.dumps(self.outgoing.instructions)),
            prompt=await artifacts.put(added.model_dump_json()),
            reply=await artifacts.put(reply.model_dump_json()),
            input_tokens=reply.tokens.input,
            cached_tokens=reply.tokens.cache_read,
            output_tokens=reply.tokens.output,
            cost=cost,
            seconds=round(seconds, 3),
        )
        await calls.record(self.work, self.asked.call, called)
