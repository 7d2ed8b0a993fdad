import pytest

from labwright.infra.dependencies import Declared, declared


@pytest.fixture
def read(tmp_path):
    def write(files):
        for name, content in files.items():
            path = tmp_path / "repo" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return declared(tmp_path / "repo")

    return write


def test_requirements_as_people_write_them(read):
    lines = [
        "\ufeffnumpy >= 1.20  # arrays",
        "# a comment",
        "--extra-index-url https://me:token@wheels.example/simple",
        "-r more/base.txt",
        "-e .[plots]",
        "scipy==1.11.0 \\",
        "    --hash=sha256:abc",
        "pandas=2.0",
        "tqdm; python_version > '3'",
        "-e git+https://code.example/a/b.git@v1#egg=bee",
        "git+https://code.example/a/c.git",
        "six @ file:///build/six_1/work",
        "pkg-resources==0.0.0",
        "./vendor/thing",
    ]
    found = read(
        {
            "requirements.txt": "\r\n".join(lines),
            "more/base.txt": "einops\n-r ../requirements.txt\n".encode("utf-16"),
            "requirements-dev.txt": "pytest",
            "pyproject.toml": "[project]\ndependencies = ['rich']\noptional-dependencies.plots = ['seaborn']",
        }
    )
    assert [each.replace(" ", "") for each in found.requirements] == [
        *("rich", "numpy>=1.20", "einops", "seaborn", "scipy==1.11.0", "pandas==2.0"),
        *('tqdm;python_version>"3"', "bee@git+https://code.example/a/b.git@v1", "six"),
    ]
    notes = "\n".join(found.notes)
    for word in ("--extra-index-url", "repository itself", "c.git", "./vendor/thing", "requirements-dev.txt"):
        assert word in notes
    assert "token" not in notes


def test_a_conda_file_and_its_pip_list(read):
    text = """
name: paper
channels: [pytorch, defaults]
dependencies:
  - python=3.10
  - _libgcc_mutex=0.1=main
  - numpy=1.21.2=py39h20f2e39_0
  - scipy >= 1.7
  - r-base 4.3
  - pytorch::pytorch
  - pip:
    - einops==0.8.0
    - -r file:extra.txt
prefix: /somewhere
"""
    found = read({"environment.yaml": text, "extra.txt": "tqdm"})
    assert found.conda == ("python=3.10", "numpy=1.21.2", "scipy>=1.7", "r-base=4.3", "pytorch")
    assert found.requirements == ("einops==0.8.0", "tqdm")
    assert any("channel pytorch" in note for note in found.notes)


def test_a_conda_export_that_is_named_as_pips(read):
    text = "# $ conda create --name <env> --file <this file>\npython=3.9.7=h12_1\ntqdm=4.6=pypi_0\n"
    found = read({"requirements.txt": text})
    assert (found.conda, found.requirements) == (("python=3.9.7",), ("tqdm==4.6",))


def test_nothing_outside_the_folder_or_among_its_keys_is_read(read, tmp_path):
    (tmp_path / "outside.txt").write_text("leaked")
    read({"requirements.txt": f"-r ../outside.txt\n-r {tmp_path}/outside.txt\n-r .env", ".env": "leaked"})
    (tmp_path / "repo/environment.yml").symlink_to(tmp_path / "outside.txt")
    found = read({})
    assert "leaked" not in repr(found)
    assert sum("outside the folder" in note for note in found.notes) == 2


@pytest.mark.parametrize(
    "files",
    [
        {"environment.yml": "dependencies: [a"},
        {"pyproject.toml": "[project"},
        {"pyproject.toml": "project = 3"},
        {"pyproject.toml": "[project]\ndependencies = 'numpy'"},
        {"requirements.txt": b"\xff\x00\x01"},
        {"requirements.txt": "-r absent.txt"},
        {"setup.py": "raise SystemExit"},
    ],
)
def test_what_cannot_be_read_becomes_a_note(read, files):
    found = read(files)
    assert found.notes and found == Declared(notes=found.notes)
