"""What the proxy lets through, and what it charges."""

import json

import pytest

from labwright.contracts.base import Snapshot
from labwright.contracts.steps.agents import AgentAsked
from labwright.infra.errors import Mendable
from labwright.infra.models import proxy
from labwright.infra.models.proxy import messages_api
from tests.infra.models.steps import CLAUDE, GEMINI, GPT, PAID, balance, logged_calls
from tests.support.providers import Fault
from tests.support.providers.exchange import KEYS
from tests.support.runs import start_run, work_on

CHAT = {"model": "dearest", "stream": True, "messages": [{"role": "user", "content": "Hello."}]}
REQUESTS = {
    CLAUDE: ("/v1/messages", CHAT | {"max_tokens": 10**6, "speed": "fast", "mcp_servers": []}),
    GPT: ("/v1/chat/completions", CHAT | {"n": 100, "web_search_options": {}}),
    GEMINI: (
        "/v1beta/models/dearest:streamGenerateContent",
        {
            "contents": [{"role": "user", "parts": [{"text": "Hello."}]}],
            "generationConfig": {"candidateCount": 8},
        },
    ),
}


def saying(part):
    return {"messages": [{"role": "user", "content": [part]}]}


async def send(log, model, path=None, **changes):
    started = await start_run(log, model=model)
    usual, body = REQUESTS[model]
    piece = await log.artifacts.put(json.dumps(body | changes))
    asked = AgentAsked(
        call="step/agent.0/call.0",
        path=path or usual,
        headers={"anthropic-version": "2023-06-01"},
        body=(piece,),
        workspace=Snapshot(snapshot="0" * 64),
        transcript=piece,
        seconds=0,
    )
    response = await proxy.forward(work_on(log, started), "engineer", model, asked)
    return response, await logged_calls(log, started), await balance(log, started)


@pytest.mark.parametrize("model", PAID)
async def test_it_sets_the_model_and_the_limit_and_charges_the_streamed_usage(log, fake, model):
    response, (call,), ledger = await send(log, model)
    (request,), (usage,) = fake.requests, fake.billed
    assert (response.status, response.content_type) == (200, "text/event-stream")
    assert (f"{request.provider}:{request.model}", request.output_limit) == (model, 32_000)
    assert (call.role, call.input_tokens, call.output_tokens) == ("engineer", usage.input, usage.output)
    assert ledger.spent == call.cost > 0
    assert json.loads(json.loads(await log.artifacts.get(call.reply))["text"])["score"] == 7


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (CLAUDE, {"path": "/v1/messages/batches"}),
        (CLAUDE, {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        (CLAUDE, saying({"type": "tool_result", "content": [{"type": "document"}]})),
        (CLAUDE, saying({"type": "image", "source": {"type": "url"}})),
        (CLAUDE, {"messages": 7}),
        (GEMINI, {"path": "/v1beta/models/dearest:batchGenerateContent"}),
        (GEMINI, {"tools": [{"googleSearch": {}}]}),
        (GEMINI, {"contents": [{"parts": [{"fileData": {}}]}]}),
        (GPT, {"path": "/v1/responses"}),
        (GPT, {"tools": [{"type": "web_search"}]}),
        (GPT, saying({"type": "file"})),
    ],
)
async def test_it_refuses_what_it_cannot_bound(log, fake, model, changes):
    response, called, ledger = await send(log, model, **changes)
    assert json.loads(response.text)["error"]["message"].startswith("labwright: ")
    assert (response.status, called, ledger.spent, fake.requests) == (400, [], 0, [])


def test_an_hours_cache_becomes_the_one_whose_price_is_counted():
    body = saying({"type": "text", "text": "Hello.", "cache_control": {"type": "ephemeral", "ttl": "1h"}})
    assert "1h" not in json.dumps(messages_api.outgoing("/v1/messages", body, "claude", 10).body)


@pytest.mark.parametrize("model", [CLAUDE, GPT])
async def test_a_reply_that_breaks_off_counts_in_full_and_is_asked_for_again(log, fake, model):
    fake.queue(Fault(kind="cut"))
    response, (call,), ledger = await send(log, model)
    assert response.status == 200
    assert ledger.lost > 0.5 > ledger.spent == call.cost


async def test_a_reply_with_no_usage_costs_its_worst_case(log, fake):
    fake.queue(Fault(kind="no_usage"))
    assert (await send(log, GPT))[2].spent > 0.5


@pytest.mark.parametrize("model", PAID)
async def test_a_used_up_quota_is_for_a_person_to_mend(log, fake, model):
    fake.queue(Fault(kind="quota"))
    with pytest.raises(Mendable, match="quota or credit"):
        await send(log, model)


async def test_a_rejection_goes_to_the_agent_without_the_key(log, fake):
    fake.queue(Fault(400, message=f"too long for {KEYS['anthropic']}"))
    response, called, ledger = await send(log, CLAUDE)
    assert "too long for [key]" in response.text
    assert (called, ledger.spent, ledger.lost, ledger.held) == ([], 0, 0, {})
