"""What the models of a study may cost, scaled from the recorded study of the imputation example."""

from collections.abc import Mapping
from dataclasses import dataclass

from labwright.contracts.settings import Effort, Role
from labwright.infra.models import prices
from labwright.infra.models.conversation import Tokens
from labwright.infra.models.providers import PROVIDERS
from labwright.infra.verdicts import TYPICAL_VARIANTS

CHARACTERS_PER_TOKEN = 4
THINKING = 4  # The recording has only visible replies. A model that thinks may write this many times as much.
TOKENS_PER_SECOND = 60


@dataclass(frozen=True)
class Usage:
    calls: int
    beside_the_brief: int
    output: int
    stand_in: str  # Prices a model that has none, such as `relay`.


RECORDED: dict[Role, Usage] = {
    "subset_coder": Usage(30, 170_000, 27_000, f"anthropic:{PROVIDERS['anthropic'].strong}"),
    "critic": Usage(51, 199_000, 23_000, f"anthropic:{PROVIDERS['anthropic'].light}"),
}


@dataclass(frozen=True)
class Estimate:
    """From all briefs cached and no thinking, to none cached and much."""

    dollars: tuple[float, float]
    minutes: tuple[float, float]
    models: tuple[str, ...]


def for_models(models: Mapping[Role, str], effort: Effort, brief_characters: int) -> Estimate:
    scale = TYPICAL_VARIANTS[effort] / TYPICAL_VARIANTS["quick"]
    brief, low, high, priced = brief_characters // CHARACTERS_PER_TOKEN, 0.0, 0.0, []
    for role, usage in RECORDED.items():
        model = models.get(role, "")
        is_priced = model.partition(":")[0] in PROVIDERS and prices.price_of(model)
        priced.append(model if is_priced else usage.stand_in)
        price = prices.price_of(priced[-1])
        assert price
        # Priced call by call, since a long prompt may have a higher rate.
        given, written = brief + usage.beside_the_brief // usage.calls, usage.output // usage.calls
        low += scale * usage.calls * price(Tokens(input=given, cache_read=brief, output=written))
        high += scale * usage.calls * price(Tokens(input=2 * given, output=THINKING * written))
    minutes = scale * sum(usage.output for usage in RECORDED.values()) / TOKENS_PER_SECOND / 60
    return Estimate((low, high), (minutes, THINKING * minutes), tuple(dict.fromkeys(priced)))
