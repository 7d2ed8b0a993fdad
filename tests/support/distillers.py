"""Stands in for the two distillers: one lesson for each item that they are shown."""

import re

DISTILLERS = ("direction_distiller", "strategy_distiller")


def distilled(prompt):
    setting = (
        " ".join(re.search(r"## The study\n(.*?)\n## ", prompt, re.DOTALL)[1].split())[:300] or "A task."
    )
    lessons = []
    for number, heading, body in re.findall(r"^## (\d+)\. (.+)\n((?:(?!## ).*\n?)*)", prompt, re.MULTILINE):
        lesson = {"number": int(number), "setting": setting}
        if "direction_distiller" in prompt.partition("\n")[0]:
            method = re.search(r"Method: (.+)", body)[1]
            lessons.append(lesson | {"title": method[:120], "advice": f"{method} {setting}"[:800]})
        elif heading == "An error":
            error = re.search(r"(.+)\n```", body.strip())[1][:300]
            lessons.append(lesson | {"title": "Mend the error", "advice": "Check it first.", "error": error})
        elif heading.startswith("An ablation"):
            lessons.append(lesson | {"title": "Keep this part", "advice": body.strip()[:80], "error": ""})
    return {"lessons": lessons if "direction_distiller" in prompt.partition("\n")[0] else lessons[:5]}
