"""Finds what is missing before any money is spent."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from labwright.contracts.settings import Role
from labwright.infra import coders, places, programs
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.models import choice


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


def examine(probes: Mapping[str, Callable[[], str]]) -> list[Finding]:
    findings = []
    for name, probe in probes.items():
        try:
            findings.append(Finding(name, True, probe()))
        except (BadInput, Mendable, OSError, subprocess.SubprocessError) as error:
            findings.append(Finding(name, False, str(error)))
    return findings


def require(models: Mapping[Role, str], *, sandbox: bool, coder: str = "own") -> None:
    """Raises `BadInput` with all that a run would miss."""
    runs_here = sandbox and not os.environ.get("LABWRIGHT_NOMAD")
    probes = {name: probe for name, probe in MACHINE.items() if runs_here or name != "sandbox"}
    if os.environ.get("LABWRIGHT_NATS"):
        del probes["nats-server"]
    if models:
        probes["models"] = lambda: check_models(models)
    else:  # With no model there is no paper.
        del probes["typesetting"]
    probes["coder"] = lambda: check_coder(coder, models, sandbox=sandbox)
    findings = examine(probes)
    if missing := [f"{finding.name}: {finding.detail}" for finding in findings if not finding.ok]:
        raise BadInput("\n".join(missing))


def check_models(models: Mapping[Role, str]) -> str:
    if faults := choice.preflight(models):
        raise Mendable(" ".join(faults))
    return ", ".join(sorted(set(models.values())))


def check_coder(coder: str, models: Mapping[Role, str], *, sandbox: bool = True) -> str:
    if faults := coders.faults(coder, models, sandbox=sandbox):
        raise Mendable(" ".join(faults))
    return coder


def _writable(folder: Path) -> str:
    tempfile.TemporaryFile(dir=folder).close()
    return str(folder)


def _version(program: Path | str) -> str:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=True, timeout=60)
    return said.stdout.partition("\n")[0]


def _sandbox() -> str:
    from labwright.services.scheduler.sandbox import why_unavailable

    if cause := why_unavailable():
        raise Mendable(
            cause if "--no-sandbox" in cause else f"{cause} Or pass --no-sandbox, which results then state."
        )
    return _version(programs.require("bwrap"))


def _uv() -> str:
    import uv

    return _version(uv.find_uv_bin())


def _typesetting() -> str:
    if missing := [name for name in ("pypandoc", "typst", "matplotlib") if not find_spec(name)]:
        raise Mendable(f"{' and '.join(missing)} cannot be imported; install labwright again")
    import pypandoc

    return _version(pypandoc.get_pandoc_path())


MACHINE: dict[str, Callable[[], str]] = {
    "home": lambda: _writable(places.home()),
    "cache": lambda: _writable(places.cache()),
    "nats-server": lambda: _version(programs.require("nats-server")),
    "sandbox": _sandbox,
    "uv": _uv,
    "typesetting": _typesetting,
}
