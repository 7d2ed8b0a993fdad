"""Shuts a sandbox out of the kernel's keyrings, which no namespace hides.

A command inherits its login session's keyring. It could read the keys there, and leave notes for a later job.
"""

import errno
import platform
import struct
import zlib
from pathlib import Path
from tempfile import NamedTemporaryFile

from labwright.infra import places

# Each machine's audit architecture, and its numbers for add_key, request_key and keyctl.
KEYRING_CALLS = {"x86_64": (0xC000003E, (248, 249, 250)), "aarch64": (0xC00000B7, (217, 218, 219))}
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE = 0, 4  # Offsets into what the filter is shown.
ALLOW, REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS
X32_CALLS = 0x40000000


def filter_file() -> Path:
    """In the cache, where no sandbox can write."""
    program = seccomp_filter()
    path = places.cache() / f"sandbox-{zlib.crc32(program):08x}.bpf"
    if not path.exists():
        with NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(program)
        Path(file.name).replace(path)
    return path


def seccomp_filter() -> bytes:
    """Classic BPF. A step has an operation, the steps to skip if true and if false, and a value."""
    steps = []
    if known := KEYRING_CALLS.get(platform.machine()):
        architecture, calls = known
        refuse = (RETURN, 0, 0, REFUSE)
        # 32-bit programs have other numbers for the same calls, so they get none at all.
        steps += [(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, architecture), refuse]
        steps += [(LOAD, 0, 0, NUMBER), (IF_AT_LEAST, 0, 1, X32_CALLS), refuse]
        for call in calls:
            steps += [(IF_EQUAL, 0, 1, call), refuse]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, (RETURN, 0, 0, ALLOW)])
