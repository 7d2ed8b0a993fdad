"""Inside a sandbox: runs a shell command, and joins a loopback port to the socket beside this file."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread


def pour(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def join(inside: socket.socket) -> None:
    with suppress(OSError), inside, socket.socket(socket.AF_UNIX) as outside:
        inside.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        outside.connect(str(Path(__file__).with_name("socket")))
        sending = Thread(target=pour, args=(inside, outside), daemon=True)
        sending.start()
        pour(outside, inside)
        sending.join()


def serve(listener: socket.socket) -> None:
    while True:
        with suppress(OSError):  # One connection that fails must not shut the door.
            Thread(target=join, args=(listener.accept()[0],), daemon=True).start()


if __name__ == "__main__":
    port = socket.create_server(("127.0.0.1", 0))
    Thread(target=serve, args=(port,), daemon=True).start()
    os.environ["LABWRIGHT_DOOR_URL"] = f"http://127.0.0.1:{port.getsockname()[1]}"
    code = subprocess.call(["/bin/sh", "-c", sys.argv[1]])
    sys.exit(code if code >= 0 else 128 - code)
