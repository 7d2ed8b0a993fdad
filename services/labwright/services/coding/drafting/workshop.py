"""A problem's folder while an agent makes it, whether from a repository or from a question."""

import tomllib
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal, TypeVar

from pydantic import Field

from labwright.contracts.base import Frozen, Snapshot
from labwright.contracts.settings import Role
from labwright.infra import recall, snapshots
from labwright.infra.errors import StepError
from labwright.infra.models import Rejected
from labwright.infra.models.toolbox import Tool
from labwright.infra.problems import MANIFEST
from labwright.infra.prompts import consult
from labwright.infra.repositories import ORIGINAL, manifest_text
from labwright.infra.text import clipped
from labwright.infra.work import Work
from labwright.services.coding.drafting import checks
from labwright.services.coding.drafting.draft import Draft
from labwright.services.coding.workspace import Terminal

MOST_FAILURES = 12  # Before the baseline has ever run.
RECALLED_FAILURES = 5
GIVE_UP = (
    f"Nothing more will be run: {MOST_FAILURES} tries have failed, and the baseline has never run. "
    "Answer `impossible`, with what you tried and what the user must supply."
)


class Account(Frozen):
    status: Literal["done", "impossible"]
    notes: str = Field(
        description="For the user, in under 200 words. If done: which experiment this is, and every way in "
        "which it departs from the original. If impossible: what you tried, and how each try failed."
    )
    needs: str = Field(description="If impossible: exactly what the user must supply. Else empty.")
    sabotage: checks.Sabotage | None = Field(
        description="An edit that spoils the method's core without crashing it. Null if impossible or timed."
    )


AccountT = TypeVar("AccountT", bound=Account)


class Workshop(Terminal):
    """`keys` are those of the manifest that the lab sets, and the agent cannot leave out."""

    def __init__(self, work: Work, folder: Snapshot, keys: Mapping[str, str]) -> None:
        super().__init__(work, folder)
        self._keys = keys
        self._failures: list[str] = []
        self._has_run = False
        self._told: set[str] = set()

    @property
    def tools(self) -> list[Tool]:
        return [*self.file_tools, self.run_command, self.try_it]

    async def run_command(self, command: str) -> str:
        """Run a shell command in your folder, with no network, in the environment that problem.toml names.

        Changes to the folder are kept. /tmp starts empty each time. You see only the end of a long output.
        """
        with self._trying(command):
            draft = await Draft.for_shell(self.work, await self._files())
            result = await self._run(command, draft.environment, draft.problem)
        if not result.startswith("Exit status 0."):
            self._failures.append(f"`{clipped(command, 200)}`: {result[-300:]}")
            result += await recall.hint(self.work, result)
        return result

    async def try_it(self) -> str:
        """Freeze the problem as it stands, run the baseline on every case, and look for faults."""
        _, trial = await self._trial()
        self._told.update(trial.doubts)
        return "\n".join((trial.report, *(f"Doubt: {doubt}" for doubt in trial.doubts)))

    async def employ(
        self,
        role: Role,
        output: type[AccountT],
        accept: Callable[[AccountT], Awaitable[None]],
        **briefing: Any,
    ) -> AccountT:
        async def check(account: AccountT) -> None:
            if account.status == "done":
                await accept(account)
            elif not account.needs.strip():
                raise Rejected("Say in `needs` what the user must supply.")

        turns = self.work.started.settings.bounds.drafting_turns
        try:
            return await consult(
                self.work, role, output, tools=self.tools, check=check, turns=turns, **briefing
            )
        except StepError as error:
            last = "".join(f"\n- {' '.join(each.split())}" for each in self._failures[-RECALLED_FAILURES:])
            raise StepError(
                f"No problem was drafted: {error}" + f"\nThe last failures:{last}" * bool(last)
            ) from error

    def _tell(self, doubts: Sequence[str]) -> None:
        if new := [doubt for doubt in doubts if doubt not in self._told]:
            self._told.update(new)
            raise Rejected(f"Mend these, or answer again to let them stand: {' '.join(new)}")

    async def _delivered(self, added: Mapping[str, bytes]) -> Snapshot:
        files = {path: file for path, file in (await self._files()).items() if path.split("/")[0] != ORIGINAL}
        text = (await self._bytes(MANIFEST)).decode("utf-8-sig", errors="replace")
        with suppress(tomllib.TOMLDecodeError):  # The agent is told when the draft is read.
            given = tomllib.loads(text)
            if changed := [key for key, value in self._keys.items() if given.get(key, value) != value]:
                raise Rejected(f"Leave `{changed[0]}` out of {MANIFEST}; the lab sets it.")
            text = (
                manifest_text({"": {key: self._keys[key] for key in self._keys if key not in given}}, {})
                + text
            )
        return await snapshots.with_files(self.work.artifacts, files, {**added, MANIFEST: text.encode()})

    async def _draft(self) -> Draft:
        return await Draft.whole(self.work, await self._delivered({}))

    async def _trial(self) -> tuple[Draft, checks.Trial]:
        with self._trying("try_it"):
            draft = await self._draft()
            await draft.working("The baseline")
        self._has_run = True
        return draft, await checks.try_out(draft)

    @contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        if not self._has_run and len(self._failures) >= MOST_FAILURES:
            raise Rejected(GIVE_UP)
        try:
            yield
        except Rejected as rejection:
            self._failures.append(f"`{clipped(what, 200)}`: {str(rejection)[-300:]}")
            raise
