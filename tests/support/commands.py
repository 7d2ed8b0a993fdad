"""The `labwright` command as a user runs it: in its own process, with its own home."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

TINY = Path(__file__).parent / "tiny"
EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"seed_ideas": 2, "subset_seeds": 4, "full_seeds": 4, "heldout_seeds": 8}
SMALL_FLAGS = [word for name, value in SMALL.items() for word in ("--bound", f"{name}={value}")]


@dataclass
class Terminal:
    folder: Path
    env: dict = field(default_factory=dict)
    program: tuple = (sys.executable, "-m", "labwright.tools")

    @property
    def home(self):
        return self.folder / "home"

    def start(self, *words, **options):
        return subprocess.Popen(
            [*self.program, *map(str, words)],
            cwd=self.folder,
            env={**os.environ, "LABWRIGHT_HOME": str(self.home), **self.env},
            text=True,
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )

    def run(self, *words, status=0, seconds=280):
        """What it printed on stdout and stderr."""
        with self.start(*words) as process:
            try:
                out, err = process.communicate(timeout=seconds)
            finally:
                process.kill()
        assert process.returncode == status, out + err
        assert "Traceback" not in err.partition("The failed job printed")[0]
        return out, err

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options)[0])


def events_in(bundle):
    return [json.loads(line) for line in (Path(bundle) / "events.jsonl").read_bytes().splitlines()]


def until(condition, seconds=120, every=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(every)
    return found
