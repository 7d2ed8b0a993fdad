"""What is known of each provider without loading its SDK."""

import ipaddress
import os
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from labwright.infra.models.gateway import Client

OTHER_KEYS = ("LABWRIGHT_NATS_PASSWORD", "NOMAD_TOKEN", "QDRANT_API_KEY")
_importing = threading.Lock()


class CallFailed(Exception):
    """A call that gave no reply. Without an `outcome` to raise, it is worth trying again."""

    def __init__(
        self,
        cause: str,
        *,
        outcome: type[Exception] | None = None,
        maybe_billed: bool = False,
        retry_after: float | None = None,
        too_long: bool = False,
    ) -> None:
        super().__init__(cause)
        self.outcome = outcome
        self.maybe_billed = maybe_billed
        self.retry_after = retry_after
        self.too_long = too_long


@dataclass(frozen=True)
class Provider:
    """Where a provider's settings come from, and its default models."""

    key_variables: tuple[str, ...]
    url_variable: str
    light: str
    strong: str

    @property
    def key_variable(self) -> str:
        """The variable that is in use, or else the one to set."""
        present = (name for name in self.key_variables if os.environ.get(name, "").strip())
        return next(present, self.key_variables[-1])

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def url(self) -> str | None:
        return os.environ.get(self.url_variable, "").strip() or None

    @property
    def host(self) -> str | None:
        """The host that the user chose; none if there is no such URL, or it is not a usable one."""
        try:
            parts = urlsplit(self.url or "")
            return parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
        except ValueError:
            return None

    @property
    def on_this_machine(self) -> bool:
        try:
            return self.host == "localhost" or ipaddress.ip_address(self.host or "").is_loopback
        except ValueError:
            return False


PROVIDERS = {
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", "claude-sonnet-5-6", "claude-opus-5-6"
    ),
    "google": Provider(
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "gemini-3.8-flash",
        "gemini-3.1-pro-preview",
    ),
    "openai": Provider(("OPENAI_API_KEY",), "OPENAI_BASE_URL", "gpt-5.4-mini", "gpt-5.5"),
}


def connect(model: str) -> "Client":
    """A client for one call. Run it in a thread, because importing an SDK takes seconds."""
    with _importing:  # Threads that import one package at once can each see it half made.
        from labwright.infra.models.gateway import Client

        return Client(model)


def without_keys(text: str) -> str:
    others = (os.environ.get(name, "") for name in OTHER_KEYS)
    for key in (*(provider.key for provider in PROVIDERS.values()), *others):
        if len(key) >= 8:  # Anything shorter is a local server's placeholder, such as "none".
            text = text.replace(key, "[key]")
    return text
