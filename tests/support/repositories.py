"""Small repositories in the shapes that researchers publish, and an agent's way through each."""

from tests.support.providers import ToolCall

# One script: a global seed, a loop over data sets and trials, and method and scoring in one.
SCRIPT = """import random

random.seed(0)
USED = 2


def estimate(group):
    return sum(group[:USED]) / USED


for name in ("near", "far", "wide"):
    spread = float(open(f"data/{name}.txt").read().split()[0])
    for trial in range(500):
        means = [random.gauss(0, spread) for _ in range(100)]
        groups = [[random.gauss(mean, 1) for _ in range(16)] for mean in means]
        guesses = [estimate(group) for group in groups]
        error = sum((a - b) ** 2 for a, b in zip(guesses, means)) / len(means)
        print(name, "test error:", round(error, 6))
"""
MONOLITH = {
    "README.md": "# Group means\n\nOur test error on `near` is 0.50.\n",
    "main.py": SCRIPT,
    **{f"data/{name}.txt": f"{n}\n" * 600 for n, name in enumerate(("near", "far", "wide"), 1)},
}
MANIFEST = """title = "Group means"
goal = "Estimate each group's mean."
code = "method"
harness = "harness"
rules = ["Use only the samples."]

[commands]
prepare = "python -S prepare.py"
run = "python -S estimate.py"
score = "python -S score.py"

[metric]
name = "error"
direction = "min"

[[published]]
case = "near"
value = 0.5
tolerance = 0.3

[splits]
subset = ["near"]
full = ["near", "far"]
heldout = ["wide"]
"""
ENV = 'import os\nE = {k[10:]: v for k, v in os.environ.items() if k.startswith("LABWRIGHT_")}\n'
PREPARE = f"""{ENV}import random
random.seed(E["SEED"])
spread = float(open("data/" + E["CASE"] + ".txt").read().split()[0])
means = [random.gauss(0, spread) for _ in range(100)]
print([[random.gauss(mean, 1) for _ in range(16)] for mean in means], file=open(E["INPUT"] + "/groups", "w"))
print(*means, file=open(E["PRIVATE"] + "/means", "w"))
"""
ESTIMATE = f"""{ENV}USED = 2
groups = eval(open(E["INPUT"] + "/groups").read())
print(*(sum(group[:USED]) / USED for group in groups), file=open(E["OUTPUT"] + "/guesses", "w"))
"""
SCORE = f"""{ENV}
a, b = (open(path).read().split() for path in (E["OUTPUT"] + "/guesses", E["PRIVATE"] + "/means"))
print('{{"error": %s}}' % (sum((float(x) - float(y)) ** 2 for x, y in zip(a, b, strict=True)) / len(b)))
"""
SAVES = """        print(*guesses, file=open(E["OUTPUT"] + "/guesses", "w"))
        print(*means, file=open(E["PRIVATE"] + "/means", "w"))
"""


def write(path, content):
    return ToolCall("write_file", {"path": path, "content": content})


def edit(path, old, new):
    return ToolCall("edit_file", {"path": path, "old": old, "new": new})


def shell(command):
    return ToolCall("run_command", {"command": command})


def done(path="method/estimate.py", old="USED = 2", new="USED = 1", fallback=""):
    sabotage = path and {"path": path, "old": old, "new": new}
    return {"status": "done", "notes": "One trial.", "needs": "", "fallback": fallback, "sabotage": sabotage}


TRY = ToolCall("try_it", {})
CHECK = ToolCall("check_scorer", {"command": "python -S main.py", "case": "near", "label": "test error:"})
SEPARATE = [
    shell("mkdir harness && mv original/data harness/"),
    write("harness/prepare.py", PREPARE),
    write("harness/score.py", SCORE),
    write("method/estimate.py", ESTIMATE),
    write("problem.toml", MANIFEST),
    edit("original/main.py", "random.seed(0)\n", f'{ENV}random.seed(E["SEED"])\n'),
    edit("original/main.py", '("near", "far", "wide")', '[E["CASE"]]'),
    edit("original/main.py", "range(500)", "range(1)"),
    edit("original/main.py", "        error =", f"{SAVES}        error ="),
]


def save(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
