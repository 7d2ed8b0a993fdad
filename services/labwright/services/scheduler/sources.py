"""The user's settings for fetching packages: indexes, proxies and certificates."""

import netrc
import os
import re
import ssl
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from labwright.infra import datasets
from labwright.infra.errors import BadInput

PRIVATE_HOSTS = "LABWRIGHT_PRIVATE_HOSTS"
PORTS = {"http": 80, "https": 443}
SOURCES = re.compile(
    r"UV_(DEFAULT_INDEX|INDEX|INDEX_URL|INDEX_STRATEGY|EXTRA_INDEX_URL|FIND_LINKS|EXCLUDE_NEWER"
    r"|TORCH_BACKEND|CONFIG_FILE|NO_CONFIG)|PIP_INDEX_URL"
)
MANNERS = re.compile(r"UV_(INSECURE_HOST|HTTP_\w+|OFFLINE)")
LOGINS = re.compile(r"UV_(INDEX_\w+_(USERNAME|PASSWORD)|KEYRING_PROVIDER)|SSL_CLIENT_CERT")
CONNECTION = re.compile(
    r"PATH|HOME|TMPDIR|NETRC|LD_LIBRARY_PATH|XDG_(CACHE_HOME|CONFIG_HOME|CONFIG_DIRS)"
    r"|(?i:(HTTPS?|ALL|NO)_PROXY)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|UV_(NATIVE_TLS|SYSTEM_CERTS|CACHE_DIR|NO_CACHE)|CONDARC|MAMBARC|(CONDA|MAMBA)_(SSL_VERIFY|CHANNEL_ALIAS)"
)
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")
CA_FILES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
PLACE = re.compile(r"""(?:https?|file)://[^\s"',]+|(?<![^\s"',=])/[^\s"',]+""")


def variables(*names: re.Pattern[str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if any(each.fullmatch(name) for each in names)}


def outside() -> dict[str, str]:
    """For uv and micromamba while they run no package's code."""
    return _one_index(variables(SOURCES, MANNERS, LOGINS, CONNECTION))


def inside() -> dict[str, str]:
    """For a sandbox: where the packages are, without any login."""
    given = _one_index(variables(SOURCES, MANNERS))
    return {name: LOGIN_IN_URL.sub("", value) for name, value in given.items() if "CONFIG" not in name}


def uv_settings() -> str:
    """The user's `uv.toml` or else the system's, without comments, logins and paths of its own."""
    unwanted = re.compile(r"\s*(#|(cache-dir|keyring-provider|(https?|no)-proxy)\s*=)")
    return LOGIN_IN_URL.sub(
        "", "\n".join(line for line in _uv_toml().splitlines() if not unwanted.match(line))
    )


def private_hosts() -> set[tuple[str, int | None]]:
    """The hosts and ports that the user chose, which may be private. No port stands for any."""
    found: set[tuple[str, int | None]] = set()
    for url in (*_places(), *(f"//{each}" for each in os.environ.get(PRIVATE_HOSTS, "").split(","))):
        with suppress(ValueError):
            parts = urlsplit(url.replace(" ", ""))
            if parts.hostname:
                found.add((parts.hostname, parts.port or PORTS.get(parts.scheme)))
    return found


def folders() -> list[Path]:
    """The indexes that are folders of this machine."""
    found = []
    for place in _places():
        if not place.startswith("http"):
            path = Path(unquote(place.removeprefix("file://")))
            with suppress(BadInput):
                datasets.checked(path)
                found.append(path)
    return found


def is_out_of_a_sandboxes_reach() -> bool:
    """Whether the index needs a login, a SOCKS proxy or the user's own cache."""
    settings = outside()
    if variables(LOGINS) or settings.get("UV_OFFLINE", "").lower() in ("1", "true"):
        return True
    if any(value.startswith("socks") for value in settings.values()) or "keyring-provider" in _uv_toml():
        return True
    logins: set[str] = set()
    with suppress(OSError, netrc.NetrcParseError):
        logins = set(netrc.netrc(os.environ.get("NETRC")).hosts)
    return any(map(LOGIN_IN_URL.search, _places())) or any(host in logins for host, _ in private_hosts())


def certificates() -> str:
    """Every authority that the user or the system trusts, and no private key that lies beside one."""
    files = [*map(os.environ.get, CA_VARIABLES), ssl.get_default_verify_paths().cafile, *CA_FILES]
    paths = {Path(name) for name in files if name}
    for folder in filter(None, os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)):
        paths.update(Path(folder).glob("*.[0-9]"))
    blocks = set()
    for path in paths:
        with suppress(OSError):
            text = path.read_text(errors="replace")
            blocks.update(re.findall(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", text))
    return "".join(f"{block}\n" for block in sorted(blocks))


def _one_index(settings: dict[str, str]) -> dict[str, str]:
    """pip's index serves uv too, and the other way round."""
    if index := settings.get("UV_DEFAULT_INDEX") or settings.get("UV_INDEX_URL"):
        settings.setdefault("PIP_INDEX_URL", index)
    elif index := settings.get("PIP_INDEX_URL"):
        settings["UV_DEFAULT_INDEX"] = index
    return settings


def _places() -> list[str]:
    named = [value for name, value in variables(SOURCES).items() if "CONFIG" not in name]
    lines = [line for line in _uv_toml().splitlines() if not re.match(r"\s*#|.*(-dir|-proxy)\s*=", line)]
    return PLACE.findall("\n".join([*named, *lines]))


def _uv_toml() -> str:
    files = [Path(name)] if (name := os.environ.get("UV_CONFIG_FILE")) else []
    if not files and os.environ.get("UV_NO_CONFIG", "").lower() not in ("1", "true"):
        own = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        files = [Path(folder, "uv/uv.toml") for folder in (own, "/etc/xdg", "/etc")]
    for file in files:
        with suppress(OSError):
            return file.read_text(errors="replace")
    return ""
