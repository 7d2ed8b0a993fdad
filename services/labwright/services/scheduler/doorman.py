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


def serve(listener: socket.socket) -> None:
    while True:
        inside, outside = listener.accept()[0], socket.socket(socket.AF_UNIX)
        outside.connect(str(Path(__file__).with_name("socket")))
        for ends in ((inside, outside), (outside, inside)):
            Thread(target=pour, args=ends, daemon=True).start()


if __name__ == "__main__":
    port = socket.create_server(("127.0.0.1", 0))
    Thread(target=serve, args=(port,), daemon=True).start()
    os.environ["LABWRIGHT_DOOR_URL"] = f"http://127.0.0.1:{port.getsockname()[1]}"
    sys.exit(subprocess.call(["/bin/sh", "-c", sys.argv[1]]))
