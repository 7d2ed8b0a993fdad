"""The packages that a repository declares, as a manifest would list them. Nothing in it is run."""

import codecs
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from packaging.requirements import InvalidRequirement, Requirement

MAX_BYTES = 2**20
CONDA_FILES = ("environment.yml", "environment.yaml")
# Files for other purposes than the experiments. They are read only if there is nothing else.
SIDE_FILES = re.compile(r"(?i)(?<![a-z])(dev|develop|docs?|tests?|testing|lint|ci|optional|extras?)(?![a-z])")
OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
CONDA_SPEC = re.compile(r"(?:(\S+)::)?(\w[\w.-]*)\s*(.*)")
USUAL_CHANNELS = ("conda-forge", "defaults", "anaconda", "nodefaults")
# What `conda env export` lists of the platform it ran on. conda-forge's packages bring their own.
PLATFORM = re.compile(
    r"_.*|lib(gcc|gomp|stdcxx|gfortran|cxx|ffi|edit|uuid|nsl|zlib|sqlite|expat|xcrypt).*|ld_impl.*"
    r"|ca-certificates|certifi|openssl|ncurses|readline|sqlite|tk|xz|zlib|bzip2|tzdata|blas|mkl[-_].*"
    r"|intel-openmp|vc|vs20\d\d_runtime|vc\d+_runtime|ucrt|wincertstore|pywin32|appnope|python\.app"
)


@dataclass(frozen=True)
class Declared:
    """`notes` says what was left out or changed, and why."""

    requirements: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def declared(folder: Path) -> Declared:
    """From the folder's own `requirements*.txt`, `pyproject.toml` and `environment.yml`."""
    reader = _Reader(folder.resolve())
    for file in [reader.root / name for name in CONDA_FILES if (reader.root / name).exists()][:1]:
        reader.conda_file(file)
    reader.project(reader.root / "pyproject.toml")
    files = sorted(reader.root.glob("[Rr]equirements*.txt"), key=lambda file: (len(file.name), file.name))
    # Siblings are usually alternatives, such as for the processor and for a GPU, and would conflict.
    main = [file for file in files if not SIDE_FILES.search(file.stem)]
    for file in (main or ([] if reader.requirements or reader.conda else files))[:1]:
        reader.pip_file(file)
    for file in files:
        if file.resolve() not in reader.read:
            reader.note(file, "was left out; add what the experiments need of it")
    if not (reader.requirements or reader.conda):
        for name in ("setup.py", "setup.cfg", "Pipfile", "DESCRIPTION", "Cargo.toml", "Project.toml"):
            if (reader.root / name).is_file():
                reader.note(reader.root / name, "may list packages, and was not read")
    parts = (reader.requirements, reader.conda, reader.notes)
    return Declared(*(tuple(dict.fromkeys(part)) for part in parts))


@dataclass
class _Reader:
    root: Path
    requirements: list[str] = field(default_factory=list)
    conda: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    read: set[Path] = field(default_factory=set)

    def note(self, file: Path, text: str) -> None:
        # An address may hold a token, and a model reads the notes.
        self.notes.append(re.sub(r"(?<=://)[^/\s]*@", "", f"{file.name}: {text}")[:300])

    def text(self, file: Path) -> str:
        """Empty for a file that was read before, or that cannot be."""
        try:
            real = file.resolve()
            if not real.is_relative_to(self.root):
                self.note(file, "lies outside the folder, and was not read")
            elif real not in self.read:
                self.read.add(real)
                if real.is_file() and real.stat().st_size <= MAX_BYTES:
                    data = real.read_bytes()
                    # PowerShell writes `pip freeze > requirements.txt` in UTF-16.
                    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
                self.note(file, f"is missing, or is not a file of at most {MAX_BYTES >> 20} MB")
        except (OSError, RuntimeError, ValueError):
            self.note(file, "cannot be read")
        return ""

    def pip_file(self, file: Path) -> None:
        text = self.text(file)
        is_conda_list = "conda create --name" in text  # The header of `conda list --export`.
        lines = (re.sub(r"(^|\s)#.*", "", line) for line in text.splitlines())
        for line in filter(None, map(str.strip, "\n".join(lines).replace("\\\n", " ").splitlines())):
            (self.conda_line if is_conda_list else self.pip_line)(file, line)

    def pip_line(self, file: Path, line: str) -> None:
        if not (option := OPTION.fullmatch(line)):
            self.requirement(file, re.sub(r"\s+--[a-z].*", "", line))
        elif option[1] in ("-r", "--requirement") and "://" not in option[2]:
            name = option[2].removeprefix("file:")
            if name.endswith((".txt", ".in", ".pip")):
                self.pip_file(file.parent / name)
            else:
                self.note(file, f"`{line}` names no file of requirements, and was left out")
        elif option[1] in ("-e", "--editable"):
            self.requirement(file, option[2])
        else:
            self.note(file, f"the option `{line}` was left out")

    def requirement(self, file: Path, line: str) -> None:
        if own := re.fullmatch(r"\./?(?:\[(.*)\])?", line):
            self.note(file, f"`{line}` is the repository itself, which runs from its folder instead")
            self.project(self.root / "pyproject.toml", re.findall(r"[\w.-]+", own[1] or ""))
            return
        if re.match(r"(git\+)?https?://", line):
            url, _, fragment = line.partition("#")
            egg, inner = (re.search(rf"{key}=([\w./-]+)", fragment) for key in ("egg", "subdirectory"))
            last = url.rstrip("/").rpartition("/")[2]
            if not (egg or url.endswith(".whl")):
                self.note(file, f"{url} does not name its package; list it as `NAME @ URL`")
                return
            line = f"{egg[1] if egg else last.partition('-')[0]} @ {url}{f'#{inner[0]}' if inner else ''}"
        try:
            # A single `=` is conda's spelling, and a common slip.
            parsed = Requirement(re.sub(r"^([\w.-]+)\s*=\s*(?=\d)", r"\1==", line))
        except InvalidRequirement:
            self.note(file, f"`{line}` is not a package from an index or an address, and was left out")
            return
        if parsed.name.lower() == "python":
            self.conda.append(f"python{str(parsed.specifier).replace('==', '=')}")
        elif parsed.url and parsed.url.startswith("file:"):
            self.note(file, f"{parsed.name} came from a path on its author's machine; any version is taken")
            self.requirements.append(parsed.name)
        elif parsed.url and not re.match(r"(git\+)?https?://[^/@]*/", parsed.url):
            self.note(file, f"{parsed.name} needs a login or a key to fetch, and was left out")
        elif parsed.name.lower().replace("_", "-") != "pkg-resources":  # Debian's `pip freeze` invents it.
            self.requirements.append(str(parsed))

    def project(self, file: Path, extras: list[str] | None = None) -> None:
        if not file.exists():
            return
        self.read.discard(file.resolve())
        try:
            whole = tomllib.loads(self.text(file))
            project = whole.get("project", {})
            lists = [project.get("dependencies", [])]
            lists += [project.get("optional-dependencies", {}).get(name, []) for name in extras or ()]
            if not all(isinstance(each, list) for each in lists):
                raise TypeError("dependencies must be a list")
            if "dependencies" in project.get("dynamic", ()):
                self.note(file, "its dependencies are computed when it is built, and were not read")
            if whole.get("tool", {}).get("poetry", {}).get("dependencies") and not lists[0]:
                self.note(file, "[tool.poetry.dependencies] was not translated")
        except (tomllib.TOMLDecodeError, AttributeError, TypeError, RecursionError) as error:
            self.note(file, f"is not a valid project file: {error}")
            return
        for line in (line for each in lists for line in each):
            if isinstance(line, str) and not line.startswith("."):
                self.requirement(file, line)

    def conda_file(self, file: Path) -> None:
        try:
            # This loader builds only strings, lists and mappings.
            content = yaml.load(self.text(file).expandtabs(2), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            self.note(file, f"is not valid YAML: {' '.join(str(error).split())}")
            return
        for channel in _strings(content, "channels"):
            if channel not in USUAL_CHANNELS:
                self.note(file, f"the channel {channel} was left out; packages come from conda-forge")
        for line in _strings(content, "dependencies"):
            self.conda_line(file, line)
        for entry in _listed(content, "dependencies"):
            for line in _strings(entry, "pip"):
                self.pip_line(file, line.strip())

    def conda_line(self, file: Path, line: str) -> None:
        if not (spec := CONDA_SPEC.fullmatch(line.strip())) or "/" in spec[3]:
            self.note(file, f"`{line}` is not a conda package, and was left out")
            return
        channel, name, version = spec.groups()
        if channel and channel not in USUAL_CHANNELS:
            self.note(file, f"{name} is taken from conda-forge, not from {channel}")
        if built := re.fullmatch(r"={0,2}(\d[^=\s,|]*)[=\s]+(\w[\w.*]*)", version):
            if built[2] == "pypi_0":
                self.requirement(file, f"{name}=={built[1]}")
                return
            self.note(file, "build strings and the exporting platform's own libraries were left out")
            if PLATFORM.fullmatch(name):
                return
            version = built[1]
        self.conda.append(name + ("=" if version[:1].isdigit() else "") + version.replace(" ", ""))


def _listed(mapping: object, key: str) -> list[object]:
    found = mapping.get(key) if isinstance(mapping, dict) else None
    return found if isinstance(found, list) else []


def _strings(mapping: object, key: str) -> list[str]:
    return [each for each in _listed(mapping, key) if isinstance(each, str) and each.strip()]
