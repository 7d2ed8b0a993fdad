"""Lays a repository out as the start of a problem's folder. The repository itself is only read."""

import json
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from labwright.contracts.problem import Mounted
from labwright.infra import dependencies, snapshots
from labwright.infra.errors import BadInput
from labwright.infra.ignoring import SECRET_NAME, repository_skipper
from labwright.infra.models.providers import without_keys
from labwright.infra.problems import MANIFEST

ORIGINAL, METHOD, HARNESS, PAPER = "original", "method", "harness", "paper.txt"
NAMED = 20
LARGEST_SEARCHED = 16 * 2**20
# Researchers paste these into scripts and notebooks.
TOKENS = re.compile(
    r"\b(?:sk-(?:ant-|proj-)?(?=[\w-]*\d)[\w-]{32,}|hf_[A-Za-z0-9]{34,}|gh[pousr]_[A-Za-z0-9]{36,}"
    r"|github_pat_\w{60,}|AKIA[0-9A-Z]{16}|AIza[\w-]{35})\b"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\:,-]{0,8000}?-----END [A-Z ]{0,20}PRIVATE KEY-----"
)
TOKEN_MARKS = (
    "sk-",
    "hf_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "AKIA",
    "AIza",
    "PRIVATE KEY",
)

Value = str | Iterable[str]


def lay_out(
    source: Path,
    folder: Path,
    code: str,
    paper: str | None,
    data: Mapping[str, Mounted],
    tables: Mapping[str, Mapping[str, Value]],
) -> tuple[str, ...]:
    """Writes the code, the paper and a manifest with these tables. Returns what was left out or changed."""
    remarks = list(_copy(source.resolve(), folder / code, {Path(each.path) for each in data.values()}))
    needs = dependencies.declared(folder / code)
    if paper:
        (folder / PAPER).write_text(paper, encoding="utf-8", errors="replace")
    top: dict[str, Value] = {
        **tables.get("", {}),
        "paper": PAPER if paper else "",
        "code": METHOD,
        "requirements": needs.requirements,
        "conda": needs.conda,
    }
    (folder / MANIFEST).write_text(manifest_text({**tables, "": top}, data), encoding="utf-8")
    return (*remarks, *needs.notes)


def manifest_text(tables: Mapping[str, Mapping[str, Value]], data: Mapping[str, Mounted]) -> str:
    """The table named "" holds the keys at the top."""
    mounts = {f"data.{_toml(name)}": {"path": each.path} for name, each in data.items()}
    return "\n".join(_table(name, keys) for name, keys in {"": {}, **tables, **mounts}.items())


def _copy(source: Path, target: Path, mounted: set[Path]) -> Iterator[str]:
    ignored = repository_skipper(source, mounted)
    left_out: dict[str, list[Path]] = {"ignored": [], "links": []}
    links: list[Path] = []

    def skip(path: Path) -> bool:
        if ignored(path):
            left_out["ignored"] += [path] * (path not in mounted and not SECRET_NAME.match(path.name))
            return True
        links.extend([path] * path.is_symlink())
        return False

    files = {path: path for path in _within_limits(source, snapshots.walk(source, skip))}
    for link in links:  # One may stand for a file that is copied anyway, and for nothing else.
        if (real := files.get(link.resolve())) is None:
            left_out["links"].append(link)
        else:
            files[link] = real
    if not files:
        raise BadInput(f"{source.name} holds no file that is not ignored")
    redacted = [path for path, real in files.items() if _copy_file(real, target / path.relative_to(source))]
    for paths, remark in (
        (left_out["ignored"], "Left out, as ignored files or environments"),
        (left_out["links"], "Left out, as links"),
        (redacted, "A key was blanked in the copy of"),
    ):
        names = [str(path.relative_to(source)) + "/" * path.is_dir() for path in paths]
        names.sort(key=lambda name: (not name.endswith("/"), name.count("/")))
        more = f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)
        if names:
            yield f"{remark}: {', '.join(names[:NAMED])}{more}".encode(errors="replace").decode()


def _within_limits(source: Path, paths: Iterable[Path]) -> Iterator[Path]:
    sizes: dict[str, int] = {}
    total = 0
    for count, path in enumerate(paths, 1):
        top, size = path.relative_to(source).parts[0], path.stat().st_size
        sizes[top], total = sizes.get(top, 0) + size, total + size
        if count > snapshots.MAX_FILES or total > snapshots.MAX_BYTES:
            largest = max(sizes, key=lambda name: sizes[name]) if total > snapshots.MAX_BYTES else top
            raise BadInput(
                f"{source.name} is past the limit of {snapshots.LIMITS}. "
                f"Data of any size can be mounted instead, as in `--data {source.name}/{largest}`"
            )
        yield path


def _copy_file(source: Path, target: Path) -> bool:
    """Whether it held a key."""
    target.parent.mkdir(parents=True, exist_ok=True)
    status, text, clean = source.stat(), "", ""
    if status.st_size <= LARGEST_SEARCHED:
        text = source.read_bytes().decode("latin-1")  # Every byte comes back as it was.
        clean = without_keys(text)
        if "\0" not in text and any(mark in text for mark in TOKEN_MARKS):
            clean = TOKENS.sub("[key]", clean)
        target.write_bytes(clean.encode("latin-1"))
    else:
        shutil.copyfile(source, target)
    target.chmod(0o755 if status.st_mode & stat.S_IXUSR else 0o644)
    return clean != text


def _table(name: str, keys: Mapping[str, Value]) -> str:
    lines = [f"{key} = {_toml(value)}\n" for key, value in keys.items() if value]
    return f"[{name}]\n" * bool(name) + "".join(lines)


def _toml(value: Value) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return "[\n" + "".join(f"    {_toml(each)},\n" for each in value) + "]"
