"""Section 3.2: the tree of ideas, the tournament and the proposal."""

from contextlib import suppress

from labwright.contracts.ideas import Idea
from labwright.contracts.notes import Decided, StageBegan
from labwright.contracts.research import IdeaNode, Research, Standing
from labwright.contracts.settings import Bounds, Stop
from labwright.contracts.steps.ideation import SearchLiterature
from labwright.contracts.steps.research import (
    Background,
    JudgePair,
    PassStop,
    ProposeIdea,
    ReadGoal,
    ReportResearch,
    ReviewIdea,
    WriteProposal,
)
from labwright.services.conductor.engine import Failed, Run
from labwright.services.conductor.evo_scientist import elo
from labwright.services.conductor.evo_scientist.elo import Game

NAME_LENGTH = 40


async def find_ideas(run: Run, bounds: Bounds) -> Research:
    """A goal that cannot be studied costs one model call."""
    run.note("reading", StageBegan(stage="question"))
    read = await run.ask("goal", ReadGoal())
    if read.topic is None:
        raise Failed(f"The goal cannot be studied as it stands. {read.question_back}")
    literature = None
    with suppress(Failed):
        search = SearchLiterature(topic=read.topic.question, queries=read.topic.queries)
        literature = (await run.ask("literature", search)).literature
    background = Background(topic=read.topic, literature=literature, guidance=await run.inbox())
    run.note("ideating", StageBegan(stage="ideas"))
    tree = await grow_tree(run.at("tree"), bounds, background)
    run.note("ranking", StageBegan(stage="tournament"))
    ranking = await tournament(run.at("tournament"), bounds, background, [node.idea for node in _alive(tree)])
    return Research(topic=read.topic, literature=literature, tree=tuple(tree), ranking=ranking)


async def propose(run: Run, research: Research) -> Research:
    run.note("proposing", StageBegan(stage="proposal"))
    background = Background(topic=research.topic, literature=research.literature, guidance=await run.inbox())
    best = next(node for node in research.tree if node.idea == research.ranking[0].idea)
    written = await run.ask("write", WriteProposal(background=background, best=best))
    return research.model_copy(update={"proposal": written.proposal})


async def report(run: Run, research: Research, stop: Stop) -> None:
    await run.ask(f"report.{stop}", ReportResearch(research=research))
    await run.ask(f"stop.{stop}", PassStop(stop=stop))


async def grow_tree(run: Run, bounds: Bounds, background: Background) -> list[IdeaNode]:
    """The best ideas that have not been refined are refined. Each later wave also starts one new root."""
    tree: list[IdeaNode] = []
    refined: set[str] = set()
    for wave, made in enumerate(range(0, bounds.tree_ideas, bounds.ideas_at_once)):
        width = min(bounds.ideas_at_once, bounds.tree_ideas - made)
        has_room = width > 1 and made + width < bounds.tree_ideas  # A last root would never be refined.
        chosen = [node for node in _alive(tree) if node.idea.name not in refined][: width - has_room]
        refined.update(node.idea.name for node in chosen)
        parents = [*chosen, *[None] * (width - len(chosen))]
        tree = _merged(tree, await _wave(run.at(f"wave.{wave}"), background, tree, parents))
    if not tree:
        raise Failed("no idea could be proposed and reviewed")
    return tree


async def _wave(
    run: Run, background: Background, tree: list[IdeaNode], parents: list[IdeaNode | None]
) -> list[IdeaNode]:
    known = tuple(node.idea for node in _alive(tree))

    async def proposed(place: int, parent: IdeaNode | None) -> Idea | None:
        request = ProposeIdea(background=background, parent=parent, others=known, place=place)
        with suppress(Failed):
            return (await run.ask(f"propose.{place}", request)).idea
        return None

    async def reviewed(place: int, idea: Idea) -> list[IdeaNode]:
        others = (*known, *(each for earlier, each in ideas.items() if earlier < place))
        with suppress(Failed):
            request = ReviewIdea(background=background, idea=idea, others=others)
            review, parent = (await run.ask(f"review.{place}", request)).review, parents[place]
            scores = ", ".join(f"{name} {score}" for name, score in review if isinstance(score, int))
            run.note(f"scored.{place}", Decided(subject=idea.name, decision=scores))
            return [IdeaNode(idea=idea, parent=parent.idea.name if parent else None, review=review)]
        return []

    ideas: dict[int, Idea] = {}
    for place, idea in enumerate(await run.all(proposed(*each) for each in enumerate(parents))):
        if idea:
            ideas[place] = _named_apart(idea, [*(node.idea for node in tree), *ideas.values()])
    return [node for nodes in await run.all(reviewed(*each) for each in ideas.items()) for node in nodes]


def _named_apart(idea: Idea, others: list[Idea]) -> Idea:
    name, taken, count = idea.name, {other.name.casefold() for other in others}, 1
    while name.casefold() in taken:
        count += 1
        name = f"{idea.name[: NAME_LENGTH - 4]} {count}"
    return idea.model_copy(update={"name": name})


def _merged(tree: list[IdeaNode], new: list[IdeaNode]) -> list[IdeaNode]:
    """Of two near-duplicates, the one with the better review stands for both; of equals, the later."""
    nodes = {node.idea.name: node for node in tree}
    for node in new:
        twin = nodes.get(node.review.same_as)
        while twin and twin.merged_into:
            twin = nodes[twin.merged_into]
        nodes[node.idea.name] = node
        if twin:
            kept, dropped = (twin, node) if twin.review.merit > node.review.merit else (node, twin)
            nodes[dropped.idea.name] = dropped.model_copy(update={"merged_into": kept.idea.name})
    return list(nodes.values())


def _alive(tree: list[IdeaNode]) -> list[IdeaNode]:
    """Best reviewed first."""
    return sorted((node for node in tree if not node.merged_into), key=lambda n: n.review.merit, reverse=True)


async def tournament(
    run: Run, bounds: Bounds, background: Background, ideas: list[Idea]
) -> tuple[Standing, ...]:
    """A judge that favours a position gives each side one reading, and so a draw."""

    async def reading(first: int, second: int) -> bool | None:
        with suppress(Failed):
            request = JudgePair(background=background, first=ideas[first], second=ideas[second])
            return (await run.ask(f"judge.{first}.{second}", request)).prefers_first
        return None

    async def play(first: int, second: int) -> Game:
        one, other = await run.both(reading(first, second), reading(second, first))
        return Game(first, second, 0.5 if one is None or other is None or one == other else float(one))

    games: tuple[Game, ...] = ()
    while pairs := elo.next_pairs(len(ideas), games, min(bounds.ideas_at_once, bounds.matches - len(games))):
        games += tuple(await run.all(play(*pair) for pair in pairs))
    ratings, standings = elo.rate(len(ideas), games), []
    for player in elo.ranking(len(ideas), games):
        scores = [
            game.score if game.first == player else 1 - game.score for game in games if player in game[:2]
        ]
        counts = {"won": scores.count(1), "drawn": scores.count(0.5), "lost": scores.count(0)}
        standings.append(Standing(idea=ideas[player], rating=round(ratings[player].points), **counts))
    run.note("won", Decided(subject=standings[0].idea.name, decision=f"first of {len(ideas)} ideas"))
    return tuple(standings)
