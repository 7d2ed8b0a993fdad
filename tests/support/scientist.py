"""A stand-in for every role. Each reply is computed from its request alone."""

import re
from dataclasses import dataclass

from tests.support.distillers import DISTILLERS, distilled
from tests.support.manuscripts import reply_to
from tests.support.providers import ToolCall

CODERS = ("subset_coder", "full_coder", "engineer", "ablation_coder", "rebuttal_coder")


def role_of(conversation):
    return re.match(r"# Task: (\w+)", conversation.prompt)[1]


@dataclass(frozen=True)
class Scientist:
    """Its ideas are edits such as `USED = 8`, which replace that constant's line in `file`."""

    file: str = "estimate.py"
    seeds: tuple[str, ...] = ("USED = 4", "SHIFT = 9")
    evolved: str = "USED = 8"
    ablation: str = "USED = 3"
    rebuttal: str = "USED = 5"
    refinement: str = "USED = 16"

    def __call__(self, conversation):
        role = role_of(conversation)
        if role in CODERS:
            return self._code(conversation)
        if role in DISTILLERS:
            return distilled(conversation.prompt)
        if role in ("drafter", "enhancer"):
            return reply_to(conversation.prompt, conversation.schema)
        if role == "method_auditor":
            line = re.search(r"`(.+)`:\n```\n +1 (\S+)", conversation.prompt)
            claims = (
                [{"statement": "It runs.", "file": line[1], "line": 1, "quote": line[2], "mismatch": ""}]
                if line
                else []
            )
            return {"claims": claims, "omissions": [], "overclaims": []}
        return self._answers(conversation.prompt)[role.removeprefix("independent_")]

    def _answers(self, prompt):
        pool = prompt.partition("## Ideas that we already have")[2].count("- **")
        numbers_allow = "The numbers allow `good`" in prompt
        return {
            "limitation_extractor": {
                "limitations": [{"title": "Unused data", "evidence": "The code.", "consequence": "Noise."}]
            },
            "limitation_verifier": {"missing": "", "sufficient": True},
            "idea_generator": _idea(f"Seed {'ABCDEFGH'[pool]}", self.seeds[pool % len(self.seeds)]),
            "novelty_checker": {"difference": "It is a small change.", "score": 4},
            "idea_evolver": _idea(f"Evolved {'ABCDEFGH'[prompt.count('. Judged ')]}", self.evolved),
            "critic": {"feedback": "As the numbers say.", "verdict": "good" if numbers_allow else "bad"},
            "selector": {"reason": "It leads.", "number": 1},
            "result_comparer": {"reason": "It is no more complex.", "prefer_refined": True},
            "ablation_planner": {
                "plans": [
                    {
                        "name": "Without it",
                        "change": f"Set `{self.ablation}`.",
                        "question": "Does it matter?",
                        "removes_mechanism": True,
                    }
                ]
            },
            "ablation_critic": {
                "analysis": "The mechanism carries the gain.",
                "credits_mechanism": True,
                "simplifies": False,
                "refinement": f"Set `{self.refinement}`." if self.refinement else "",
            },
            "reviewer": {
                "summary": "A small study.",
                "strengths": ["It is clear."],
                "weaknesses": ["A rival is missing."],
                "questions": [],
                "score": 5,
            },
            "rebuttal_planner": {
                "tasks": [
                    {
                        "name": "Another rival",
                        "points": [1],
                        "concern": "A rival is missing.",
                        "start_from": "baseline",
                        "change": f"Set `{self.rebuttal}`.",
                    }
                ],
                "responses": [],
            },
            "meta_reviewer": {"assessment": "It is sound.", "decision": "accept", "refinement": ""},
            "rule_checker": {"reading": "It changes a constant.", "violations": []},
            "citation_auditor": {"unsupported": []},
            "web_searcher": {"titles": []},
            "outliner": {
                "thesis": "More data helps.",
                "points": ["The gain."],
                "queries": ["estimating group means"],
                "diagram": [
                    {"label": label, "detail": "One step.", "new": label == "Average", "repeats_from": 0}
                    for label in ("Read", "Average", "Write")
                    if "Plan the paper on" in prompt
                ],
            },
            "summariser": {
                "claims": ["It helps."],
                "method": "A mean.",
                "comparisons": "Few.",
                "queries": ["means"],
            },
            "historian": {"report": "It is old."},
            "baseline_scout": {"report": "A rival is missing."},
            "questioner": {"probings": [{"question": "Is it new?", "answer": "No.", "contradicts": True}]},
            "page_checker": {"problems": []},
        }

    def _code(self, conversation):
        name, value = re.search(r"Set `(\w+) = (.+?)`", conversation.prompt).groups()
        if not conversation.tool_results:
            command = f"sed -i 's/^{name} = .*/{name} = {value}/' {self.file}"
            return [ToolCall("run_command", {"command": command}), ToolCall("try_it", {})]
        report = {
            "status": "impossible" if conversation.feedback else "done",
            "notes": "One constant changed.",
        }
        if "method" in conversation.schema["properties"]:
            report |= {"name": "", "mechanism": "", "method": f"Set `{name} = {value}`."}
        return report


def _idea(name, edit):
    return {
        "name": name,
        "hypothesis": "The estimate is noisy.",
        "mechanism": "Another constant.",
        "method": f"Set `{edit}`.",
        "risks": "None.",
    }
