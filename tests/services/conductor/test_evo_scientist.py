from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labwright.contracts.ideas import Idea
from labwright.contracts.lifecycle import Question
from labwright.contracts.research import IdeaReview, Proposal, Topic
from labwright.contracts.settings import EFFORT_BOUNDS
from labwright.contracts.steps import research
from labwright.contracts.steps.drafting import ProblemDrafted
from labwright.contracts.steps.ideation import IdeaProposed
from labwright.services.conductor.evo_scientist import elo
from labwright.tools.benchmarks import tournament
from labwright.tools.benchmarks.simulation import _FIXED
from tests.support.simulation import World, fails

SCORES = dict.fromkeys(("novelty", "feasibility", "relevance", "clarity"), 5)


def idea(name):
    return Idea(name=name, hypothesis="", mechanism="", method="", risks="")


@dataclass
class Inquiry(World):
    """Ideas are named for their wave and place, and a judge prefers the later name. The method is `it`."""

    def __post_init__(self):
        super().__post_init__()
        self.gains = {"trivial": -1, "it": 0.2} | self.gains
        start = self.simulation.start

        def from_a_question(*arguments, **_):
            started = start(*arguments, rivals=("trivial", "rival"))
            self.problem = started.problem
            question = Question(goal="Why?", data={}, outline="", folder=self.code("folder"))
            return started.model_copy(update={"problem": None, "question": question})

        self.simulation.start = from_a_question

    def answer(self, step, request):
        if (override := self.replies.get(request.type)) and (answer := override(step, request)):
            return answer
        drafted = ProblemDrafted(
            problem=self.problem, folder=self.code("folder"), notes="", agreements=(), fallback="", doubts=()
        )
        match request.type:
            case "ReadGoal":
                return research.GoalRead(topic=Topic(title="", question="", queries=()), question_back="")
            case "ProposeIdea":
                return IdeaProposed(idea=idea(step.removeprefix("tree/wave.").replace("/propose", "")))
            case "ReviewIdea":
                return research.IdeaReviewed(review=IdeaReview(feedback="", same_as="", **SCORES))
            case "JudgePair":
                return research.PairJudged(reason="", prefers_first=request.first.name > request.second.name)
            case "WriteProposal":
                parts = dict.fromkeys(Proposal.model_fields, "") | {"idea": idea("it")}
                return research.ProposalWritten(proposal=Proposal(**parts))
            case "ReportResearch":
                return research.ResearchReported(files=self.code("reports"))
            case "PassStop":
                return research.StopPassed()
            case "BuildBenchmark":
                environment = next(
                    each.environment for each in _FIXED.values() if each.type == "ProblemSetUp"
                )
                return research.BenchmarkBuilt(
                    benchmark=research.Benchmark(drafted=drafted, environment=environment)
                )
            case "JudgeBenchmark":
                return research.BenchmarkJudged(feedback="", is_sound=True)
            case "FreezeBenchmark":
                return drafted
            case "DiagnoseAttempt":
                return research.AttemptDiagnosed(cause="bug", diagnosis="", repairs=("mend it",) * 9)
            case "InspectCode":
                return _FIXED[type(request)]
        return super().answer(step, request)

    @property
    def research(self):
        return self.delivery.dossier.research


def test_a_full_search_keeps_to_the_papers_bounds_and_proposes_the_best_idea():
    world = Inquiry(bounds=EFFORT_BOUNDS["full"])
    assert world.play().outcome == "improved"
    tree, ranking = world.research.tree, world.research.ranking
    assert len(tree) == len(ranking) == 21 and sum(bool(node.parent) for node in tree) == 13
    readings = [(each.first.name, each.second.name) for each in world.asked("JudgePair").values()]
    assert len(set(readings)) == len(readings) == 2 * 84 and {pair[::-1] for pair in readings} == set(
        readings
    )
    assert ranking[0].idea.name == world.history.said["proposal/write"].best.idea.name == "6.2"


@pytest.mark.parametrize("first", [True, False])
def test_a_judge_that_only_favours_a_position_moves_no_rating(first):
    world = Inquiry(replies={"JudgePair": lambda *_: research.PairJudged(reason="", prefers_first=first)})
    world.play()
    assert {(each.rating, each.won, each.lost) for each in world.research.ranking} == {(1500, 0, 0)}


def test_of_two_near_duplicates_the_better_stands_for_both():
    def review(step, request):
        twin = {"same_as": "0.0", "novelty": 9} if request.idea.name == "0.2" else {"same_as": ""}
        return research.IdeaReviewed(review=IdeaReview(feedback="", **SCORES | twin))

    world = Inquiry(replies={"ReviewIdea": review})
    world.play()
    assert {node.idea.name: node.merged_into for node in world.research.tree if node.merged_into} == {
        "0.0": "0.2"
    }
    assert "0.0" not in [each.idea.name for each in world.research.ranking]


def test_failed_proposals_and_judgements_do_not_end_the_search():
    sometimes = lambda step, request: step.endswith(".1") and fails(step, request)  # noqa: E731
    world = Inquiry(replies=dict.fromkeys(("ProposeIdea", "JudgePair"), sometimes))
    assert world.play().outcome == "improved"
    assert len(world.research.tree) == 4


@pytest.mark.parametrize(
    ("gains", "cause"),
    [({"rival": 0.2}, "is weak"), ({"trivial": 0}, "trivial"), ({"baseline": "crash"}, "failed")],
)
def test_a_baseline_that_the_numbers_refuse_is_sent_back_whatever_the_critic_thinks(gains, cause):
    world = Inquiry(gains, bounds={"implementation_attempts": 6})
    ending = world.play()
    assert ending.outcome == "failed" and cause in ending.reason
    builds = list(world.asked("BuildBenchmark").values())
    assert [each.place for each in builds] == [0, 0, 1, 2, 3, 0] and cause in builds[1].advice
    assert not world.asked("JudgeBenchmark") and not world.asked("ImplementIdea")


def test_a_benchmark_that_the_critic_sends_back_is_mended_from_where_it_stood():
    def critic(step, _):
        return research.BenchmarkJudged(feedback="It leaks.", is_sound="attempt.2" in step)

    world = Inquiry(replies={"JudgeBenchmark": critic})
    assert world.play().outcome == "improved"
    built = [each for each in world.research.attempts if each.stage == "implementation"]
    assert [(each.parent, each.is_best) for each in built[:3]] == [
        (None, False),
        ("Benchmark 1", False),
        ("Benchmark 1", True),
    ]


def test_a_proposal_that_cannot_be_tested_ends_after_one_attempt():
    world = Inquiry(
        replies={"BuildBenchmark": lambda *_: research.BenchmarkBuilt(benchmark=None, needs="Scans.")}
    )
    assert "Scans." in world.play().reason
    assert len(world.asked("BuildBenchmark")) == 1


def test_the_most_promising_attempt_is_diagnosed_and_carried_forward():
    world = Inquiry({"it": "crash", "it+": -0.1, "it++": 0.2}, bounds={"method_attempts": 12})
    assert world.play().outcome == "improved"
    made = [each for each in world.research.attempts if each.stage == "method"]
    assert [each.parent for each in made] == [None, *["Method 1"] * 4, *["Method 2"] * 4]
    assert world.names[world.delivery.dossier.winner.method.code] == "it++"


def test_an_idea_that_does_nothing_ends_honestly_within_its_attempts():
    world = Inquiry({"it": 0})
    assert world.play().outcome == "no_improvement"
    assert len(world.delivery.dossier.trials) == 4


def test_an_ablation_with_no_result_is_tried_again_and_told_why():
    world = Inquiry(
        replies={"CodeAblation": lambda step, request: not request.failed and fails(step, request)}
    )
    assert world.play().outcome == "improved"
    assert "the model refused" in world.delivery.dossier.winner.ablations[0].failed[0]


@settings(max_examples=4)
@given(st.randoms(use_true_random=False))
def test_the_order_of_answers_changes_nothing(draws):
    ordered, shuffled = (Inquiry({"it": -0.1, "it+": 0.2}) for _ in range(2))
    ordered.play()
    shuffled.play(lambda steps: draws.sample(steps, (len(steps) + 1) // 2))
    assert shuffled.history.said == ordered.history.said


@given(st.integers(1, 9), st.integers(1, 5), st.randoms(use_true_random=False))
def test_no_two_ideas_meet_twice_and_the_order_of_games_does_not_matter(players, width, draws):
    games = ()
    while pairs := elo.next_pairs(players, games, width):
        games += tuple(elo.Game(*pair, draws.choice((0, 0.5, 1))) for pair in pairs)
    assert len({frozenset(game[:2]) for game in games}) == len(games) == players * (players - 1) // 2
    assert elo.rate(players, games) == elo.rate(players, games[::-1])


@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_tournament_is_within_three_points_of_a_round_robin():
    found = tournament.found_best(tournament.by_gap(0.7), 2000, readings=2)
    assert found["ours"] >= found["round_robin"] - 0.03
