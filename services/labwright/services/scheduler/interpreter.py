"""The Python that runs labwright, which every sandbox can read."""

import sys
from pathlib import Path

PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
PREFIX = Path(sys.base_prefix).resolve()
INTERPRETER = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
SANDBOX_PREFIX = Path("/python")
USR = Path("/usr")
IS_SYSTEMS = PREFIX in (USR, USR / "local")
