"""Which model each role gets, and what is missing before any of them can be called."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from labwright.contracts.settings import ROLES, Role
from labwright.infra.errors import BadInput
from labwright.infra.models import prices, window
from labwright.infra.models.providers import PROVIDERS

STRONG: tuple[Role, ...] = (
    "baseline_coder",
    "benchmark_coder",
    "subset_coder",
    "full_coder",
    "ablation_coder",
    "rebuttal_coder",
    "engineer",
    "drafter",
    "enhancer",
)
GROUPS = {"strong": STRONG, "light": tuple(role for role in ROLES if role not in STRONG)}
INDEPENDENT: Role = "independent_reviewer"
FOLDER_KINDS = ("recording", "record")
LIMIT_VARIABLE = "LABWRIGHT_MAX_OUTPUT_TOKENS"


def choose(specs: Sequence[str], current: Mapping[Role, str] | None = None) -> dict[Role, str]:
    """Every role's model, from `--model` values. A role beats its group, and a group a bare model."""
    given: dict[str, str] = {}
    for spec in specs:
        target, equals, model = spec.partition("=")
        if equals and ":" not in target:
            given[_target(target)] = _model(model)
        else:
            given["all"] = _model(spec)
    chosen = {}
    for role in ROLES:
        group = "strong" if role in STRONG else "light"
        named = given.get(role) or given.get(group) or given.get("all") or (current or {}).get(role)
        # A run that an earlier release started has no model for the roles that came later.
        chosen[role] = (
            named or (current or {}).get("engineer" if role in STRONG else "critic") or _default(group)
        )
    if not (given.keys() & {INDEPENDENT, "light", "all"} or current):
        chosen[INDEPENDENT] = _other_than(chosen["reviewer"], chosen["drafter"])
    return chosen


def _other_than(reviewer: str, drafter: str) -> str:
    """If the keys allow it, from a provider that neither reviewed the drafts nor wrote them."""
    keyed = [f"{name}:{provider.light}" for name, provider in PROVIDERS.items() if provider.key]
    used = [model.partition(":")[0] for model in (reviewer, drafter)]
    return min(keyed, key=lambda model: [model.startswith(f"{name}:") for name in used], default=reviewer)


def sees_images(model: str) -> bool:
    """A local server may refuse them, which would pause the run."""
    return not model.startswith("openai:") or prices.list_price(model) is not None


def searches_web(model: str) -> bool:
    return model.startswith(("anthropic:", "google:"))


def has_key() -> bool:
    return any(provider.key for provider in PROVIDERS.values())


def preflight(models: Mapping[Role, str]) -> list[str]:
    """Each thing that would stop a call, with its fix. It uses no network."""
    faults: list[str] = []
    for role, model in models.items():
        try:
            faults.extend(_faults(_model(model)))
            output_limit(role)
            window.tokens_of(model)
        except BadInput as error:
            faults.append(str(error))
    return list(dict.fromkeys(faults))


def output_limit(role: Role) -> int:
    """The most tokens in one reply, thinking included."""
    given = os.environ.get(LIMIT_VARIABLE, "").strip()
    if not given:
        return 32_000 if role in STRONG else 16_000
    if not given.isdecimal() or int(given) == 0:
        raise BadInput(f"{LIMIT_VARIABLE} should be a whole number above 0, not `{given}`.")
    return int(given)


def _faults(model: str) -> Iterator[str]:
    kind, _, rest = model.partition(":")
    if kind == "recording" and not Path(rest).is_dir():
        yield f"There is no recording at {rest}."
    if not (provider := PROVIDERS.get(kind)):
        return
    if provider.url and not provider.host:
        yield f"{provider.url_variable} should be a URL that starts with http:// or https://."
    if not provider.key and not (kind == "openai" and provider.url):
        yield f"The {kind} models need a key: set {provider.key_variable}."
    if not all("!" <= character <= "~" for character in provider.key):
        yield f"{provider.key_variable} holds a space or another character that no key has. Copy it again."
    if prices.price_of(model) is None:
        yield (
            f"{model} has no known price, so the budget could not hold. Check its id, or give its dollars "
            f'per million input and output tokens: {prices.VARIABLE}="{model}=0.5/1.5".'
        )


def _default(group: str) -> str:
    # With both keys, this is ScientistTwo's pairing: Gemini Flash for light roles and Claude for code.
    for name in ("anthropic", "google", "openai") if group == "strong" else ("google", "anthropic", "openai"):
        if (provider := PROVIDERS[name]).key:
            return f"{name}:{provider.strong if group == 'strong' else provider.light}"
    raise BadInput(
        f"No model is chosen for the {group} roles, and no key is set. Set ANTHROPIC_API_KEY, GEMINI_API_KEY "
        "or OPENAI_API_KEY; or pass `--model openai:ID` with OPENAI_BASE_URL for a local server; or pass "
        "`--model relay` to write the replies yourself."
    )


def _target(text: str) -> str:
    name = text.strip().lower().replace("-", "_")
    names = [*GROUPS, *ROLES]
    if name not in names:
        raise BadInput(f"--model: `{text}` is not a role.{_hint(name, names)} The roles: {', '.join(names)}.")
    return name


def _model(text: str) -> str:
    kind, _, rest = (part.strip() for part in text.partition(":"))
    kind = kind.lower()
    if kind == "relay" and not rest:
        return kind
    if kind in (*PROVIDERS, "demo") and rest:  # A demo is named, since its folder differs between machines.
        return f"{kind}:{rest}"
    if kind in FOLDER_KINDS and rest:
        return f"{kind}:{Path(rest).expanduser().absolute()}"  # A run may be resumed from another folder.
    families = {"claude": "anthropic", "gemini": "google", "gpt": "openai"}
    if provider := families.get(kind.partition("-")[0]):
        hint = f" Did you mean `{provider}:{rest or kind}`?"
    else:
        hint = _hint(kind, [*PROVIDERS, "relay"])
    raise BadInput(
        f"--model: `{text}` is not a model.{hint} Write anthropic:ID, google:ID, openai:ID, relay, "
        "recording:FOLDER or record:FOLDER."
    )


def _hint(word: str, known: Iterable[str]) -> str:
    near = difflib.get_close_matches(word, list(known), 1)
    return f" Did you mean `{near[0]}`?" if near and near[0] != word else ""
