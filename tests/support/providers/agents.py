"""Installs the small ACP agent as a user would have one: a script in a Python environment of its own."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("acp", "pydantic", "pydantic_core", "annotated_types", "typing_inspection", "typing_extensions")


def install_acp_agent(folder):
    """The value for `--coder`."""
    packages = folder / "lib" / f"python{sys.version_info.major}.{sys.version_info.minor}" / "site-packages"
    packages.mkdir(parents=True)
    for source in (Path(find_spec(name).origin) for name in PACKAGES):
        if source.name == "__init__.py":
            shutil.copytree(source.parent, packages / source.parent.name)
        else:
            shutil.copy(source, packages)
    (folder / "pyvenv.cfg").touch()
    program = folder / "bin" / "small-agent"
    program.parent.mkdir()
    program.write_text(f"#!{folder}/bin/python\n{Path(__file__).with_name('acp_agent.py').read_text()}")
    program.chmod(0o755)
    return f"acp:{program}"
