"""The command line's grammar."""

import argparse
from pathlib import Path
from typing import NoReturn

from labwright.infra.errors import BadInput
from labwright.tools.cli import options

SERVICES = (
    *("conductor", "ideation", "coding", "critic", "ablation"),
    *("review", "writer", "audit", "memory", "scheduler"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see `{self.prog} --help`")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="labwright",
        description="An autonomous research lab. Start with `labwright demo`.",
        epilog="Exit status: 0 an honest ending, 1 a failed run or check, 2 bad input, 3 a pause.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, target: str, purpose: str, *, run: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        sub.set_defaults(command=target)
        sub.add_argument("--json", action="store_true", help="print one JSON object on stdout")
        if run:
            sub.add_argument("run", metavar="RUN", nargs="?", help="may be left out if only one run fits")
        return sub

    demo = command(
        "demo", "studies:demo", "run a whole study with recorded model replies and live experiments"
    )
    demo.add_argument("name", metavar="NAME", nargs="?", default="imputation")
    demo.add_argument(
        "--record", action="store_true", help="relay the steps that the recording lacks, and save them"
    )
    demo.add_argument("--in-lab", action="store_true", help="have the serving lab do it, to try a deployment")
    options.out(demo)

    run = command("run", "studies:run", "run a whole study")
    submit = command("submit", "submit:submit", "hand a study to a lab that is already serving")
    options.budget(submit)
    options.job_hours(submit)
    for sub in (run, submit):
        sub.add_argument(
            "problem", metavar="PROBLEM", nargs="?", help="a problem.toml, or a folder, archive or git URL"
        )
        sub.add_argument(
            "--goal", metavar="TEXT", help="a question to study; or it replaces the manifest's goal"
        )
        sub.add_argument("--library", metavar="PATH", type=Path, help="for a question: a .bib file or PDFs")
        sub.add_argument(
            "--generations",
            metavar="N",
            type=int,
            default=1,
            help="make each confirmed result the next baseline",
        )
        sub.add_argument("--no-memory", action="store_true", help="neither recall lessons nor leave any")
        sub.add_argument("--effort", choices=("quick", "full"), default="quick")

    init = command("init", "init:init", "draft a problem.toml and its harness from a repository")
    init.add_argument("problem", metavar="REPO", help="a folder, an archive or a git URL; it is only read")
    init.add_argument("--goal", metavar="TEXT", help="what to improve, or which experiment to take")
    init.add_argument("--out", metavar="DIR", type=Path, help="the new folder (default: REPO-problem)")
    init.add_argument("--yes", action="store_true", help="ask nothing, which `init` never does")
    options.allowance(init)
    by_hand = init.add_argument_group("without a model")
    by_hand.add_argument("--run", metavar="CMD", help="runs the experiment, in a copy of REPO")
    by_hand.add_argument("--metric", metavar="NAME", help="what it prints, as in `NAME: 0.93` or as JSON")
    by_hand.add_argument("--direction", metavar="min|max")
    by_hand.add_argument("--pattern", metavar="REGEX", help="finds the number, if it is printed otherwise")
    by_hand.add_argument("--setup", metavar="CMD", help="runs once, with the network")
    for sub in (run, submit, init):
        sub.add_argument(
            "--paper", metavar="FILE", help="a PDF, LaTeX source or arXiv id, for a bare repository"
        )

    check = command("check", "referee:check", "run a problem's baseline, and show its noise and cost")
    compare = command("compare", "referee:compare", "race candidate folders, and confirm the winner")
    for sub in (check, compare):
        sub.add_argument("problem", metavar="PROBLEM", help="a problem.toml, its folder, or a git URL")
        options.job_hours(sub)
        options.out(sub)
    compare.add_argument("candidates", metavar="DIR", nargs="+", type=Path, help="stands in for `code`")
    for sub in (run, init, check, compare):
        options.hosts(sub)
        options.no_sandbox(sub)
    for sub in (run, submit, init, check, compare):
        sub.add_argument(
            "--data", metavar="[NAME=]PATH", action="append", default=[], help="mount it read-only"
        )
        sub.add_argument("--name", help="the run's name (default: made from the time)")
        sub.add_argument("--seed", metavar="N", type=int, help="fix the run's seeds (default: fresh ones)")
        sub.add_argument(
            "--bound",
            metavar="NAME=N",
            type=options.bound,
            action="append",
            default=[],
            help="change one bound",
        )

    resume = command("resume", "studies:resume", "carry on with a paused or killed run", run=True)
    for sub in (run, submit, resume):
        sub.add_argument("--until", choices=("ideas", "proposal"), help="pause a question's study there")
        sub.add_argument("--yes", action="store_true", help="approve the problem drafted from a repository")
    for sub in (run, resume):
        options.allowance(sub)
        options.out(sub)
    for sub in (run, resume, compare):
        sub.add_argument("--detach", action="store_true", help="go on in the background, also after a logout")

    command("runs", "manage:runs", "list the runs")
    command("status", "manage:status", "show a run's stage, decisions and spend", run=True)
    command("logs", "submit:logs", "show what a run's jobs print, as they run", run=True)
    command("pause", "manage:pause", "start no new work in a run", run=True)
    command("cancel", "manage:cancel", "end a run for good").add_argument("run", metavar="RUN")
    steer = command("steer", "manage:steer", "give guidance to a run's next ideas and drafts")
    steer.add_argument("run", metavar="RUN")
    steer.add_argument("text", metavar="TEXT")
    options.out(command("export", "manage:export", "write a run's bundle", run=True))

    replay = command("replay", "bundles:replay", "check a bundle's digests, and derive its decisions again")
    reproduce = command("reproduce", "bundles:reproduce", "run a bundle's headline jobs again from its code/")
    audit = command(
        "audit", "reading:audit", "replay a bundle, rerun its experiments, and make the four checks"
    )
    audit.add_argument("--all", action="store_true", help="rerun every table, and not only the headline")
    imported = command("import", "admin:import_bundle", "replay a bundle, and add its run to this lab")
    for sub in (replay, audit, imported):
        sub.add_argument("--seal", metavar="DIGEST", help="the seal that the run's owner published")
    for sub in (replay, reproduce, audit, imported):
        sub.add_argument("bundle", metavar="BUNDLE", type=Path)
    for sub in (reproduce, audit):
        options.no_sandbox(sub)

    review = command("review", "reading:review", "review anyone's paper")
    review.add_argument(
        "paper", metavar="PAPER", type=Path, help="a PDF, or LaTeX as a file, folder or archive"
    )
    review.add_argument("--library", metavar="PATH", type=Path, help="a .bib file or PDFs to search as well")
    for sub in (audit, review):
        options.allowance(sub)
        options.out(sub)

    references = command("references", "references:references", "check that each entry of a .bib file exists")
    references.add_argument("file", metavar="FILE.bib", type=Path)
    references.add_argument(
        "--library", metavar="PATH", type=Path, help="consult only this .bib file or folder, with no network"
    )

    memory = command("memory", "memory:memory", "search, list or forget what the lab has learned")
    memory.add_argument("action", choices=("search", "list", "forget"))
    memory.add_argument(
        "words", metavar="TEXT|ID", nargs="*", help="what to search for, or lessons to forget"
    )
    memory.add_argument("--kind", choices=("ideation", "experiment"), help="only this kind of lesson")
    memory.add_argument("--limit", metavar="N", type=int, help="at most so many")
    for sub in (run, submit, memory):
        sub.add_argument("--project", metavar="NAME", default="default", help="whose memory to use")

    up = command("up", "lab:up", "run the lab as a server")
    serve = command("serve", "lab:serve", "run one service")
    serve.add_argument("service", metavar="SERVICE", choices=SERVICES, help=", ".join(SERVICES))
    for sub in (up, serve):
        options.hosts(sub)
        options.allowance(sub)
        options.no_sandbox(sub)
        sub.add_argument(
            "--allow", metavar="DIR", type=Path, action="append", default=[], help="accept sources under it"
        )
        sub.add_argument(
            "--health", metavar="[HOST:]PORT", type=options.address, help="serve /healthz and /readyz"
        )
        sub.add_argument(
            "--slots", metavar="N", type=options.count, help="steps that a service takes at once"
        )

    node = command("node", "node:node", "carry out one batch of jobs; Nomad runs this")
    node.add_argument("--folder", metavar="DIR", type=Path, required=True, help="has node.env and the cache")
    node.add_argument("run", metavar="RUN")
    node.add_argument("batch", metavar="BATCH")

    backup = command("backup", "admin:backup", "copy every run and lesson to a folder")
    restore = command("restore", "admin:restore", "fill an empty lab from a backup")
    for sub in (backup, restore):
        sub.add_argument("folder", metavar="DIR", type=Path)
    delete = command("delete", "admin:delete", "remove a finished run, and the artifacts that only it uses")
    delete.add_argument("run", metavar="RUN")
    delete.add_argument("--yes", action="store_true", help="it cannot be undone")
    command("poison", "admin:poison", "list the messages that services gave up on")

    options.model(command("doctor", "lab:doctor", "say what is missing on this machine"))
    relay = command("relay", "relay:relay", "list, show and answer the requests of the `relay` model")
    relay.add_argument("action", nargs="?", choices=("list", "show", "answer"), default="list")
    relay.add_argument("run", metavar="RUN", nargs="?")
    relay.add_argument("call", metavar="CALL", nargs="?")
    relay.add_argument(
        "file", metavar="FILE", nargs="?", type=Path, help="the reply (default: standard input)"
    )
    relay.add_argument(
        "--wait", metavar="SECONDS", type=options.amount, default=0, help="for `list`: wait for a request"
    )
    return parser
