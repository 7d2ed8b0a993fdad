"""One pass through a job's commands: the folders that each gets, and how each ended."""

import asyncio
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from labwright.contracts.base import Snapshot
from labwright.contracts.jobs import Failure, JobFinished, RunJob, seed_for
from labwright.contracts.problem import Manifest
from labwright.infra import snapshots
from labwright.infra.artifacts import Artifacts, digest_of
from labwright.infra.errors import BadInput
from labwright.services.scheduler import folders, live, metrics
from labwright.services.scheduler.checkpoints import Checkpoint
from labwright.services.scheduler.commands import Ended, Shell, Wiring
from labwright.services.scheduler.extras import Overlay
from labwright.services.scheduler.inputs import Prepared
from labwright.services.scheduler.matches import InvalidMetric
from labwright.services.scheduler.sandbox import Mount

Stage = Literal["prepare", "run", "score"]
LINK = Mount("link", Path(__file__).with_name("link"))


@dataclass
class Attempt:
    """A job under way. A timed job has one more for each of its runs."""

    artifacts: Artifacts
    manifest: Manifest
    secret: str
    job: RunJob
    shell: Shell
    masked: tuple[Path, ...]
    prepared: Prepared
    folder: Path
    harness_data: tuple[Mount, ...]
    shared_data: tuple[Mount, ...]
    overlays: Mapping[Snapshot, Overlay]  # Of its code, and of the code beside it.
    checkpoint: Checkpoint | None = None
    ended: dict[Stage, Ended] = field(default_factory=dict, init=False)
    values: dict[str, float] = field(default_factory=dict, init=False)
    examples: tuple[float, ...] = field(default=(), init=False)
    outputs: Snapshot | None = field(default=None, init=False)
    outputs_dropped: str | None = field(default=None, init=False)

    @property
    def failure(self) -> Failure | None:
        failed = (Failure(stage=stage, kind=end.failure) for stage, end in self.ended.items() if end.failure)
        return next(failed, None)

    @property
    def seconds(self) -> float:
        return sum(end.seconds for end in self.ended.values())

    @property
    def output(self) -> Path:
        return self.folder / "output"

    def log(self, stage: Stage) -> Path:
        """The folder for all that a command prints. No sandbox sees it."""
        folder = self.folder / stage / "log"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    async def prepare(self) -> None:
        prepared, command = self.prepared, self.manifest.commands.prepare
        prepared.empty()
        if command is None:
            prepared.digest = digest_of(self.job.case.encode())
            return
        mounts = [Mount("input", prepared.input, True), Mount("private", prepared.private, True)]
        if not (await self._command("prepare", command, mounts, Wiring())).failure:
            prepared.size = folders.size(prepared.folder)
            # An interactive scorer hands over what is private, piece by piece.
            given = prepared.folder if self.manifest.interactive else prepared.input
            prepared.digest = await asyncio.to_thread(folders.digest, given)

    async def run(self, command: str, wiring: Wiring, stale: Sequence[str] = ()) -> Ended:
        given = self.prepared.input
        if not self.shell.sandboxed:  # Nothing would keep this job from changing the next one's input.
            given = await asyncio.to_thread(shutil.copytree, given, self.folder / "input", symlinks=True)
        self.output.mkdir()
        saved = self.checkpoint.files if self.checkpoint else self.folder / "checkpoint"
        saved.mkdir(exist_ok=True)
        mounts = [Mount("input", given), Mount("output", self.output, True), Mount("checkpoint", saved, True)]
        mounts += self.overlays[self.job.code].mounts
        if self.checkpoint:
            wiring = replace(wiring, clock=self.checkpoint.clock)
        async with live.pipe(self.folder / "live") as pipe:
            return await self._command(
                "run", command, mounts, replace(wiring, live=pipe, has_cards=True), stale
            )

    def is_refused(self) -> bool:
        """Fails the job if the code cannot have its extras."""
        if refusal := self.overlays[self.job.code].refusal:
            self.ended["run"] = Ended(1, None, f"labwright: {refusal}\n")
        return bool(refusal)

    async def score(self, mount: Mount, descriptors: tuple[tuple[int, str, int], ...] = ()) -> None:
        if command := self.manifest.commands.score:
            mounts = [Mount("input", self.prepared.input), Mount("private", self.prepared.private), mount]
            await self._command("score", command, mounts, Wiring(self.log("score"), True, descriptors))

    async def run_for_measure(self) -> None:
        """Runs the code, and leaves what it wrote safe to read."""
        if self.is_refused():
            return
        manifest, readings = self.manifest, metrics.readings(self.manifest)
        wiring = Wiring()
        if manifest.mode in ("reported", "timed"):
            # Where only patterns read the streams, one pipe keeps their order, which `pick` needs.
            apart = manifest.mode == "timed" or not all(each.pattern or each.file for each in readings)
            wiring = Wiring(self.log("run"), split_stdout=apart)
        stale = [reading.file for reading in readings if reading.file]
        if not (await self.run(manifest.commands.run, wiring, stale)).failure:
            await asyncio.to_thread(folders.defuse, self.output)

    async def score_output(self) -> None:
        if not self.failure:
            await self.score(Mount("output", self.output))

    async def read_metrics(self) -> None:
        """If they are invalid, the command that reported them has failed."""
        if self.failure:
            return
        stage: Stage = "score" if self.manifest.commands.score else "run"
        written = [self.output, self.folder / "run/work"]
        try:
            printed, self.examples = await metrics.read(
                self.manifest, self.log(stage), written, has_core=self.shell.has_core
            )
        except InvalidMetric as error:
            self.ended[stage] = self.ended[stage].failed("invalid_metric", str(error))
        else:
            self.values = printed | self.values

    async def keep_outputs(self) -> None:
        if not self.failure:
            try:
                self.outputs = await folders.keep(self.artifacts, self.output)
            except BadInput as error:
                self.outputs_dropped = str(error)

    async def finished(self) -> JobFinished:
        failure, ran = self.failure, self.ended.get("run")
        failed = [end for stage, end in self.ended.items() if stage != "run" and end.failure]
        return JobFinished(
            metrics={} if failure or not ran else self.values | metrics.measured(ran),
            examples=() if failure else self.examples,
            failure=failure,
            inputs=self.prepared.digest if ran else None,
            output=await self.artifacts.put(ran.output) if ran else None,
            harness_output=await self.artifacts.put(failed[0].output) if failed else None,
            seconds=self.seconds,
            outputs=self.outputs,
            outputs_dropped=self.outputs_dropped,
        )

    async def _command(
        self, stage: Stage, command: str, mounts: list[Mount], wiring: Wiring, stale: Sequence[str] = ()
    ) -> Ended:
        """Runs it in a fresh copy of its folder: the code for `run`, and otherwise the harness."""
        job, trusted = self.job, stage != "run"
        own = [Mount(name, self.folder / stage / name, True) for name in ("work", "tmp")]
        for mount in own:
            mount.source.mkdir(parents=True)
        if files := job.harness if trusted else job.code:
            await snapshots.restore(self.artifacts, files, own[0].source)
        for path in (own[0].source / name for name in stale):
            if path.is_file():
                path.unlink()
        data = self.harness_data if trusted else self.shared_data
        self.ended[stage] = await self.shell.run(
            command,
            seed_for(self.secret, "harness" if trusted else "run", job.split, job.case, job.index),
            [*own, *mounts, *data, *([LINK] if self.manifest.interactive else [])],
            wiring,
            masked=() if trusted else self.masked,
            parameters={} if trusted else dict(job.parameters),
        )
        return self.ended[stage]
