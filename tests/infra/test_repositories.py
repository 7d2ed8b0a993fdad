import subprocess
import tomllib

import pytest

from labwright.infra import snapshots
from labwright.infra.errors import BadInput
from labwright.infra.literature import arxiv
from labwright.infra.repositories import lay_out
from tests.support.repositories import contents, save

TOKEN = "hf_" + "a1B2" * 9


def test_keys_ignored_files_and_links_stay_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "my-own-provider-key")
    files = {
        "train.py": f"login('{TOKEN}')\r\nKEY = 'my-own-provider-key' # é\n".encode("cp1252"),
        "lib/größe.py": "",
        **dict.fromkeys(
            [".env", "prod.env", "lib/id_rsa", "kaggle.json", "venv/pyvenv.cfg", "venv/a"], "SECRET"
        ),
        **dict.fromkeys(["runs/a.ckpt", "lib/local.txt", "mine.txt", ".git/config", "../outside"], "SECRET"),
        ".gitignore": "\ufeffruns/\r\n",
        "lib/.gitignore": "local.txt",
        ".git/info/exclude": "mine.txt",
        "requirements.txt": "numpy>=2  # arrays\r\n",
    }
    repo = save(tmp_path / "my repo", files)
    for name, target in {
        "same.py": "lib/größe.py",
        "env.txt": ".env",
        "out": "../outside",
        "loop": ".",
    }.items():
        (repo / name).symlink_to(target)
    before = sorted(map(str, tmp_path.rglob("*"))), (repo / "train.py").read_bytes()

    remarks = lay_out(
        repo, out := tmp_path / "out", "method", "A paper.", {}, {"": {"title": 'It\'s "x"\\\n'}}
    )

    copied = contents(out / "method")
    assert set(copied) == {
        "train.py",
        "lib/größe.py",
        "same.py",
        ".gitignore",
        "lib/.gitignore",
        "requirements.txt",
    }
    assert copied["train.py"] == b"login('[key]')\r\nKEY = '[key]' # \xe9\n"
    assert remarks == (
        "Left out, as ignored files or environments: runs/, venv/, mine.txt, lib/local.txt",
        "Left out, as links: loop/, env.txt, out",
        "A key was blanked in the copy of: train.py",
    )
    assert tomllib.loads((out / "problem.toml").read_text()) == {
        "title": 'It\'s "x"\\\n',
        "paper": "paper.txt",
        "code": "method",
        "requirements": ["numpy>=2"],
    }
    assert set(before[0]) <= set(map(str, tmp_path.rglob("*")))
    assert (repo / "train.py").read_bytes() == before[1]


def test_a_repository_with_large_data_is_told_to_mount_it(tmp_path):
    repo = save(tmp_path / "repo", {"a.py": "", "images/all.bin": ""})
    with (repo / "images/all.bin").open("wb") as file:
        file.truncate(snapshots.MAX_BYTES + 1)
    with pytest.raises(BadInput, match="`--data repo/images`"):
        lay_out(repo, tmp_path / "out", "method", None, {}, {})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("2510.24815", "2510.24815"),
        (" arXiv:2510.24815v2", "2510.24815v2"),
        ("https://arxiv.org/pdf/1706.03762.pdf", "1706.03762"),
        ("arxiv.org/abs/math.ST/0406456/", "math.ST/0406456"),
        ("/papers/2510.24815.pdf", None),
        ("2510.24815/../x", None),
    ],
)
def test_arxiv_ids_as_people_paste_them(text, number):
    assert arxiv.id_in(text) == number


def test_a_folder_in_a_work_tree_is_copied_as_git_has_it(tmp_path):
    files = (
        "paper/main.py",
        "paper/local.py",
        "paper/data/table.csv",
        "paper/data/cache.bin",
        "paper/.env-prod",
    )
    for name in (*files, "scratch/own/main.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / ".gitignore").write_text("local.py\ndata/\nscratch/\n")
    subprocess.run("git init -q && git add -f paper/data/table.csv", shell=True, cwd=tmp_path, check=True)
    for source, kept in (("paper", {"main.py", "table.csv"}), ("scratch/own", {"main.py"})):
        (target := tmp_path / f"copy-{len(kept)}").mkdir()
        lay_out(tmp_path / source, target, "code", None, {}, {})
        assert {path.name for path in (target / "code").rglob("*") if path.is_file()} == kept
