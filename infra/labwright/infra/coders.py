"""The coding agents that `--coder` can name: what each needs, and which of its files a sandbox must see."""

import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from labwright.contracts.settings import Role
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.models.providers import PROVIDERS

OWN, CLAUDE_CODE, ACP = "own", "claude-code", "acp"
LIBRARIES = {CLAUDE_CODE: "claude_agent_sdk", ACP: "acp"}  # Each is installed by the extra of that name.
ROLES: tuple[Role, ...] = ("subset_coder", "full_coder", "engineer", "ablation_coder", "rebuttal_coder")
SYSTEM = Path("/usr")
# Not PYTHONPATH, which the agent's commands would inherit.
WITH_PACKAGES = (
    "import runpy, site, sys; site.addsitedir('/agent_packages'); del sys.argv[0]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


@dataclass(frozen=True)
class Program:
    """A command line inside the sandbox, and what must be shown at `/<name>` for it."""

    words: tuple[str, ...]
    mounts: Mapping[str, Path]


def kind_of(coder: str) -> str:
    kind, _, command = coder.partition(":")
    if coder in (OWN, CLAUDE_CODE) or (kind == ACP and command.strip()):
        return kind
    raise BadInput(f"--coder: `{coder}` is not a coding agent. Write own, claude-code or acp:COMMAND.")


def faults(coder: str, models: Mapping[Role, str], *, sandbox: bool) -> list[str]:
    """Each thing that would stop this agent, with its fix."""
    try:
        if kind_of(coder) == OWN:
            return []
        program_of(coder)
    except BadInput as error:
        return [str(error)]
    except Mendable as error:
        return [str(error), *unfit(coder, models, sandbox=sandbox)]
    return unfit(coder, models, sandbox=sandbox)


def unfit(coder: str, models: Mapping[Role, str], *, sandbox: bool) -> list[str]:
    """The faults in a run's settings, which are the same on every machine."""
    found = [] if sandbox else [f"{coder} runs only in the sandbox. Drop --no-sandbox, or pass --coder own."]
    usable = ["anthropic"] if coder == CLAUDE_CODE else list(PROVIDERS)
    wrong = {role: models[role] for role in ROLES if role in models}
    wrong = {role: model for role, model in wrong.items() if model.partition(":")[0] not in usable}
    if wrong:
        found.append(
            f"{coder} cannot use {' or '.join(sorted(set(wrong.values())))} for {', '.join(wrong)}. "
            f"Pass --model strong={' or '.join(f'{name}:ID' for name in usable)}, or --coder own."
        )
    return found


def program_of(coder: str) -> Program:
    """Raises `Mendable` if this machine lacks the agent or its library."""
    kind = kind_of(coder)
    library = find_spec(LIBRARIES[kind])
    if library is None or library.origin is None:
        raise Mendable(f"{coder} needs an extra: pip install 'labwright[{kind}]'.")
    if kind == ACP:
        return _installed(coder.partition(":")[2])
    bundled = Path(library.origin).with_name("_bundled") / "claude"
    if not bundled.is_file():
        raise Mendable("claude-agent-sdk was installed without its program. Install it from a wheel.")
    return Program(("/agent",), {"agent": bundled})


def _installed(command: str) -> Program:
    try:
        name, *arguments = shlex.split(command)
    except ValueError as error:
        raise BadInput(f"--coder: cannot read the command `{command}`: {error}.") from error
    program = _which(name)
    if unseen := [word for word in arguments if Path(word).is_file()]:
        raise BadInput(f"--coder: the sandbox would not show {unseen[0]}. Name an installed program instead.")
    with program.open("rb") as file:
        opening = file.readline(256)
    environment = program.parent.parent
    if opening.startswith(b"#!") and (environment / "pyvenv.cfg").is_file():
        mounts = {"agent": program, "agent_packages": _packages_of(environment)}
        python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()  # Every sandbox has it.
        return Program((str(python), "-I", "-S", "-c", WITH_PACKAGES, "/agent", *arguments), mounts)
    # Never the program's folder, which could hold anything of the user's.
    words, mounts = ["/agent"], {"agent": program}
    if modules := [folder for folder in program.parents if folder.name == "node_modules"]:
        words, mounts = [f"/node_modules/{program.relative_to(modules[-1])}"], {"node_modules": modules[-1]}
    elif SYSTEM in program.parents:
        words, mounts = [str(program)], {}
    if opening.startswith(b"#!") and b"node" in opening:
        words, mounts = ["/node", *words], {**mounts, "node": _which("node")}
    return Program((*words, *arguments), mounts)


def _which(name: str) -> Path:
    if found := shutil.which(Path(name).expanduser() if name.startswith("~") else name):
        return Path(found).resolve()
    raise Mendable(f"The agent needs the program `{name}`, which is not installed or not on the PATH.")


def _packages_of(environment: Path) -> Path:
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    packages = environment / "lib" / python / "site-packages"
    # Ours holds the examples' harnesses.
    if not packages.is_dir() or any(packages.glob("labwright*")):
        raise Mendable(f"Install the agent in a {python} environment of its own, not in {environment}.")
    return packages
