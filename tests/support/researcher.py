"""A stand-in for the roles of a question's study. Its benchmark is the tiny problem."""

import re
from dataclasses import dataclass, field

from tests.support.commands import TINY
from tests.support.providers import ToolCall
from tests.support.scientist import Scientist, role_of

GOAL = "如何从少量观测中更准确地估计各组的均值?"
METHOD = """\
import json
import os

with open("settings.json") as settings:
    scale = float(os.environ.get("LABWRIGHT_PARAM_SCALE", json.load(settings)["scale"]))
USED = 2
SHIFT = 0

with open(os.environ["LABWRIGHT_INPUT"] + "/groups") as groups:
    estimates = [scale * sum(map(float, line.split()[:USED])) / USED + SHIFT for line in groups]
with open(os.environ["LABWRIGHT_OUTPUT"] + "/estimates", "w") as output:
    print(*estimates, file=output)
"""
MANIFEST = (
    "synthetic = true\n"
    + re.sub(r"(?m)^(paper|references) = .*\n", "", (TINY / "problem.toml").read_text()).replace(
        'median = "rivals/median"', 'trivial = "rivals/trivial"'
    )
    + "\n[parameters]\nscale = { low = 0.7, high = 1.0 }\n"
)
BENCHMARK = {
    "problem.toml": MANIFEST,
    "benchmark.md": "Estimate each group's mean. The baseline averages a few values.\n",
    "method/estimate.py": METHOD,
    "method/settings.json": '{"scale": 0.5}',
    "rivals/trivial/estimate.py": METHOD.replace("scale *", "0 *"),
    "rivals/trivial/settings.json": '{"scale": 1}',
    **{f"harness/{name}": (TINY / "harness" / name).read_text() for name in ("prepare.py", "score.py")},
}
SABOTAGE = {"path": "method/estimate.py", "old": "SHIFT = 0", "new": "SHIFT = 1"}


def idea(name, edit):
    parts = {"hypothesis": "The estimate is noisy.", "mechanism": "IDEA-ONLY: more values.", "risks": "None."}
    return {"name": name, "method": f"Set `{edit}`.", **parts}


@dataclass(frozen=True)
class Researcher(Scientist):
    """Its idea is `proposed`, and its diagnoser's repair is `repair`."""

    proposed: str = "USED = 8"
    repair: str = "USED = 8"
    files: dict = field(default_factory=lambda: BENCHMARK)

    def __call__(self, conversation):
        prompt = conversation.prompt
        match role_of(conversation):
            case "goal_reader" if GOAL in prompt:
                question = "How can group means be estimated from few observations?"
                topic = {"title": "Group means", "question": question, "queries": ["estimating group means"]}
                return {"question_back": "", "topic": topic}
            case "goal_reader":
                return {"question_back": "Which task should get better?", "topic": None}
            case "idea_proposer":
                name = "Refined | <b>idea</b>" if "## The idea to refine" in prompt else "Root"
                return idea(name, self.proposed)
            case "idea_reviewer":
                scores = dict.fromkeys(("novelty", "feasibility", "relevance", "clarity"), 5)
                return {"feedback": "It is plain.", "same_as": "", **scores}
            case "idea_judge":
                return {"reason": "It is refined.", "better": "A" if "A\n\n**Refined" in prompt else "B"}
            case "proposal_writer":
                name = re.search(r"## The idea\n\n\*\*(.+)\*\*", prompt)[1]
                parts = ("motivation", "task", "data", "metric", "baseline", "refutation")
                return {part: f"The {part}." for part in parts} | {"idea": idea(name, self.proposed)}
            case "benchmark_coder" if not conversation.tool_results:
                return [
                    ToolCall("write_file", {"path": p, "content": text}) for p, text in self.files.items()
                ]
            case "benchmark_coder" if conversation.feedback:
                return {
                    "status": "impossible",
                    "notes": "",
                    "needs": str(conversation.feedback),
                    "sabotage": None,
                }
            case "benchmark_coder":
                return {"status": "done", "notes": "BUILDER-ONLY", "needs": "", "sabotage": SABOTAGE}
            case "benchmark_critic":
                return {"feedback": "BUILDER-ONLY: it is fair.", "is_sound": True}
            case "diagnoser":
                return {
                    "diagnosis": "A wrong constant.",
                    "cause": "bug",
                    "repairs": [f"Set `{self.repair}`."],
                }
        return super().__call__(conversation)
