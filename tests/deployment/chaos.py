"""Seeded faults, and the witnesses that say what they cost."""

import asyncio
import json
import random
import re
import signal
import time
from collections import Counter, defaultdict
from contextlib import suppress

from labwright.contracts import subjects
from labwright.contracts.lifecycle import GuidanceGiven
from labwright.infra.errors import Mendable
from labwright.infra.log import TransportError
from labwright.infra.models import prices
from labwright.infra.models.conversation import Tokens
from labwright.infra.provision import LOG
from tests.support.providers import FakeProviders, Fault

MODEL = "openai:priced"
TAKEOVER_SECONDS = 15
STUDY = re.compile(r"\bstudy-\d+\b")
CANARY = subjects.guidance("canary")


def identity(instructions, prompt, turn):
    """Each study has its name in its goal. A role that is not told the goal may be asked alike in two."""
    return hash((*STUDY.findall(instructions)[:1], prompt, turn))


class Provider(FakeProviders):
    """It notes when each reply that it bills was asked for."""

    def __init__(self, brain):
        super().__init__(brain)
        self.bills = []
        self.down_until = 0

    def respond(self, handler, data):
        if time.monotonic() < self.down_until:
            handler.send_error_body(503, {"error": {"message": "down"}})
        else:
            super().respond(handler, data)

    def _say(self, protocol, body, conversation, fault):
        asked = time.time()
        time.sleep(0.3)  # So that faults find calls in flight.
        said = super()._say(protocol, body, conversation, fault)
        cost = prices.price_of(MODEL)(Tokens(input=said.usage.input, output=said.usage.output))
        run = STUDY.search(conversation.instructions + conversation.prompt)
        self.bills.append(
            (
                run and run[0],
                identity(conversation.instructions, conversation.prompt, conversation.turn),
                asked,
                cost,
            )
        )
        return said

    def billed_to(self, run):
        return sum(cost for name, _, _, cost in self.bills if name == run)


class Faults:
    """At most one NATS server is down at a time, which is all that three can bear."""

    def __init__(self, lab, log, provider, seed):
        self.lab, self.log, self.provider, self.draws = lab, log, provider, random.Random(seed)
        self.made = Counter()
        self._harmed = set()
        self._requests = []

    async def inflict(self, count, seconds):
        kinds = [self.killed_service] * 5 + [self.frozen_service] * 4 + [self.duplicate_delivery] * 6
        kinds += [self.provider_outage] * 3 + [self.killed_nats_server, self.restarted_nomad_agent]
        plan = (kinds * count)[: max(count, len(kinds))]
        self.draws.shuffle(plan)

        async def hear(message):
            self._requests = [*self._requests[-20:], message]

        async with (
            self.log.listening(subjects.request("*", "*", "*", ">"), hear),
            asyncio.TaskGroup() as group,
        ):
            for kind in plan:
                await asyncio.sleep(self.draws.expovariate(len(plan) / seconds))
                group.create_task(kind(random.Random(self.draws.random())))

    async def _harming(self, names, draws, kind, harm):
        while not (free := [name for name in names if name not in self._harmed]):
            await asyncio.sleep(0.5)
        self._harmed.add(name := draws.choice(free))
        self.made[kind] += 1
        await harm(name)
        self._harmed.remove(name)

    async def killed_service(self, draws):
        async def harm(name):
            self.lab.pods[name].kill()
            await asyncio.sleep(draws.uniform(0, 3))
            self.lab.pods[name].start()

        await self._harming(self.lab.pods, draws, "killed service", harm)

    async def frozen_service(self, draws):
        async def harm(name):
            self.lab.pods[name].running.send_signal(signal.SIGSTOP)
            await asyncio.sleep(draws.uniform(1, 2 * TAKEOVER_SECONDS))
            self.lab.pods[name].running.send_signal(signal.SIGCONT)

        await self._harming(self.lab.pods, draws, "frozen service", harm)

    async def killed_nats_server(self, draws):
        async def harm(_):
            server = draws.choice(self.lab.nats.servers)
            server.kill()
            await asyncio.sleep(draws.uniform(1, 15))
            server.start()
            while not await asyncio.to_thread(self.lab.nats.is_healthy):
                await asyncio.sleep(1)

        await self._harming(["nats"], draws, "killed NATS server", harm)

    async def restarted_nomad_agent(self, draws):
        async def harm(_):
            await asyncio.to_thread(self.lab.nomad.agent.__exit__)
            self.lab.nomad.agent.start()
            while not await asyncio.to_thread(self.lab.nomad.is_ready):
                await asyncio.sleep(1)

        await self._harming(["nomad"], draws, "restarted Nomad agent", harm)

    async def duplicate_delivery(self, draws):
        """The newest requests, which are likely still in hand, are put in their queues again."""
        while not self._requests:
            await asyncio.sleep(0.5)
        for message in self._requests[-draws.randint(1, 4) :]:
            await self.log.streams.publish(LOG, message.subject, message.data, None)
        self.made["duplicate delivery"] += 1

    async def provider_outage(self, draws):
        if draws.random() < 0.6:
            self.provider.down_until = time.monotonic() + draws.uniform(1, 8)
        else:
            self.provider.queue(draws.choice([Fault(kind="cut"), Fault(status=429, retry_after=2)]))
        self.made["provider outage"] += 1


class Witness:
    """Keeps what the log has acknowledged or shown, to look for it again at the end."""

    def __init__(self, log):
        self.log, self.seen, self.canaries = log, [], []
        self.recorded = {}  # When each model call was first seen in the log.

    async def watch(self):
        while True:
            with suppress(TransportError, Mendable):
                text = str(time.time())
                await self.log.append(CANARY, GuidanceGiven(text=text))
                self.canaries.append(text)
                async for entry in self.log.scan(
                    subjects.everything("*"), self.seen[-1].sequence if self.seen else 0
                ):
                    self.seen.append(entry)
                    if entry.kind == "call":
                        self.recorded[entry.subject] = time.time()
            await asyncio.sleep(0.5)

    async def lost(self):
        stored = {entry.sequence: entry for entry in await self.log.read(subjects.everything("*"))}
        sung = {entry.event.text for entry in stored.values() if entry.subject == CANARY}
        gone = [
            entry.subject
            for entry in self.seen
            if (now := stored.get(entry.sequence)) is None or now.data != entry.data
        ]
        return gone + [text for text in self.canaries if text not in sung]

    async def paid_again(self, provider):
        """Replies that were billed after every call like them had been recorded."""
        prompts, latest = {}, defaultdict(float)
        for entry in await self.log.read(subjects.call("*", "*", ">")):
            step, _, turn = entry.subject.rpartition("/call.")
            if turn == "0":
                prompts[step] = json.loads(await self.log.artifacts.text(entry.event.prompt))["texts"][0]
            key = identity(await self.log.artifacts.text(entry.event.instructions), prompts[step], int(turn))
            latest[key] = max(latest[key], self.recorded.get(entry.subject, time.time()))
        return [(run, key in latest) for run, key, asked, _ in provider.bills if asked > latest.get(key, 0)]
