"""How often the tournament finds the best of 21 ideas, beside a round robin and Swiss pairing.

Run it with `python -m labwright.tools.benchmarks.tournament [TOURNAMENTS]`.
"""

import math
import random
import sys
from collections.abc import Callable, Iterator
from itertools import combinations

from labwright.services.conductor.evo_scientist import elo
from labwright.services.conductor.evo_scientist.elo import Game

IDEAS, MATCHES, AT_ONCE = 21, 84, 3
Judged = dict[tuple[int, int], float]
Chance = Callable[[float], float]  # That the judge prefers the better idea, from the gap in quality.


def by_gap(accuracy: float) -> Chance:
    """A judge that finds close ideas harder, and has this accuracy over all pairs."""
    draws = random.Random(0)
    gaps = [abs(draws.gauss(0, math.sqrt(2))) for _ in range(5000)]
    low, high = 0.0, 50.0
    for _ in range(30):
        slope = (low + high) / 2
        is_too_sharp = sum(1 / (1 + math.exp(-slope * gap)) for gap in gaps) > accuracy * len(gaps)
        low, high = (low, slope) if is_too_sharp else (slope, high)
    return lambda gap: 1 / (1 + math.exp(-slope * gap))


def judges() -> Iterator[tuple[str, Chance]]:
    for accuracy in (0.7, 0.8, 0.9):
        yield f"{accuracy:.0%} on average", by_gap(accuracy)
        yield f"{accuracy:.0%} on every pair", lambda _, accuracy=accuracy: accuracy  # type: ignore[misc]


def ours(judged: Judged) -> tuple[Game, ...]:
    games: tuple[Game, ...] = ()
    while len(games) < MATCHES:
        pairs = elo.next_pairs(IDEAS, games, min(AT_ONCE, MATCHES - len(games)))
        games += tuple(Game(*pair, judged[pair]) for pair in pairs)
    return games


def round_robin(judged: Judged) -> tuple[Game, ...]:
    return tuple(Game(*pair, judged[pair]) for pair in combinations(range(IDEAS), 2))


def swiss(judged: Judged) -> tuple[Game, ...]:
    games: list[Game] = []
    scores, met = [0.0] * IDEAS, set()
    while len(games) < MATCHES:
        waiting = sorted(range(IDEAS), key=lambda idea: -scores[idea])
        while waiting and len(games) < MATCHES:
            first = waiting.pop(0)
            for second in [each for each in waiting if (first, each) not in met][:1]:
                waiting.remove(second)
                met |= {(first, second), (second, first)}
                games.append(Game(first, second, judged[first, second]))
                scores[first] += judged[first, second]
                scores[second] += judged[second, first]
    return tuple(games)


def found_best(chance: Chance, tournaments: int, readings: int, seed: int = 1) -> dict[str, float]:
    """Each way of pairing gets the same judgements. Two readings that disagree are a draw."""
    draws = random.Random(seed)
    found = dict.fromkeys((ours, round_robin, swiss), 0)
    for _ in range(tournaments):
        quality = [draws.gauss(0, 1) for _ in range(IDEAS)]
        judged: Judged = {}
        for pair in combinations(range(IDEAS), 2):
            worse, better = sorted(pair, key=quality.__getitem__)
            right = sum(draws.random() < chance(quality[better] - quality[worse]) for _ in range(readings))
            judged[better, worse], judged[worse, better] = right / readings, 1 - right / readings
        for play in found:
            found[play] += quality[elo.ranking(IDEAS, play(judged))[0]] == max(quality)
    return {play.__name__: count / tournaments for play, count in found.items()}


def main(tournaments: int = 2000) -> None:
    print("| The judge is right | Readings of a pair | Ours, 84 pairs | Round robin, 210 | Swiss, 84 |")
    for name, chance in judges():
        for readings in (1, 2):
            shares = " | ".join(
                f"{share:.1%}" for share in found_best(chance, tournaments, readings).values()
            )
            print(f"| {name} | {readings} | {shares} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
