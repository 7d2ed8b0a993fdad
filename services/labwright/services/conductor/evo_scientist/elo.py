"""Ratings from pairwise judgements, and which pairs to judge next."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

START, POINTS = 1500, 400 / math.log(10)
PRIOR_GAMES = 8  # Draws against an average idea, since a judge is far from always right.
OPTIMISM = 1.0  # Standard errors that are added to a rating when pairs are chosen.
ITERATIONS = 12


class Game(NamedTuple):
    first: int
    second: int
    score: float  # The first's: 1, 0.5 or 0.


@dataclass(frozen=True)
class Rating:
    points: float
    error: float


# The protocol is run again for each event.
@lru_cache(maxsize=1024)
def rate(players: int, games: tuple[Game, ...]) -> tuple[Rating, ...]:
    """Elo's model, fitted to all games at once, so that their order does not matter."""
    wins = [PRIOR_GAMES / 2] * players
    opponents: list[list[int]] = [[] for _ in wins]
    for first, second, score in games:
        wins[first] += score
        wins[second] += 1 - score
        opponents[first].append(second)
        opponents[second].append(first)
    strengths = [1.0] * players
    for _ in range(ITERATIONS):
        strengths = [
            won / (PRIOR_GAMES / (own + 1) + math.fsum(1 / (own + strengths[other]) for other in met))
            for own, won, met in zip(strengths, wins, opponents, strict=True)
        ]
    return tuple(
        Rating(
            round(START + POINTS * math.log(own), 3), round(2 * POINTS / math.sqrt(PRIOR_GAMES + len(met)), 3)
        )
        for own, met in zip(strengths, opponents, strict=True)
    )


@lru_cache(maxsize=1024)
def next_pairs(players: int, games: tuple[Game, ...], count: int) -> tuple[tuple[int, int], ...]:
    """Those who may yet be best meet, but no two meet twice. It is empty once all have met."""
    hopes = [each.points + OPTIMISM * each.error for each in rate(players, games)]
    waiting = sorted(range(players), key=lambda player: -hopes[player])
    met = {frozenset(game[:2]) for game in games}
    pairs: list[tuple[int, int]] = []
    while waiting and len(pairs) < count:
        first = waiting.pop(0)
        if (
            second := next((each for each in waiting if frozenset((first, each)) not in met), None)
        ) is not None:
            waiting.remove(second)
            pairs.append((first, second))
    return tuple(pairs)


def ranking(players: int, games: tuple[Game, ...]) -> list[int]:
    """Best first. Equals stay in their order."""
    ratings = rate(players, games)
    return sorted(range(players), key=lambda player: -ratings[player].points)
