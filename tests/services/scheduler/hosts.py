"""Stand-ins for a package index and a file host."""

import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

BACKEND = """
import os, zipfile
def build_wheel(folder, *_, **__):
    name = "{name}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        for path, text in {files!r}.items():
            wheel.writestr(path, text)
        wheel.writestr("{name}.py", "SAW = %r" % (({saw}),))
    return name
"""


def _about(name, version, needs=()):
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    return {
        f"{name}-{version}.dist-info/METADATA": about + "".join(f"Requires-Dist: {each}\n" for each in needs),
        f"{name}-{version}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}-{version}.dist-info/RECORD": "",
    }


def _listed(index, name, file):
    (index / name).mkdir(parents=True, exist_ok=True)
    with (index / name / "index.html").open("a") as page:
        page.write(f'<a href="{file}">{file}</a>')
    return index / name / file


def publish(index, name, files=None, *, version="1.0", needs=()):
    with zipfile.ZipFile(_listed(index, name, f"{name}-{version}-py3-none-any.whl"), "w") as wheel:
        for path, text in ((files or {f"{name}.py": ""}) | _about(name, version, needs)).items():
            wheel.writestr(path, text)


def publish_source(index, name, saw="None"):
    """A package with no wheel. Its `SAW` is what this expression gave while it was built."""
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND.format(name=name, files=_about(name, "1.0"), saw=saw),
    }
    with tarfile.open(_listed(index, name, f"{name}-1.0.tar.gz"), "w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-1.0/{path}")
            member.size, member.mtime = len(text), 2**30
            archive.addfile(member, io.BytesIO(text.encode()))


class Host(ThreadingHTTPServer):
    """Serves a folder. `answers` gives some paths a status and headers instead."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.place = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.place}"
        self.asked, self.answers = [], {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers))
        if self.path not in self.server.answers:
            return super().do_GET()
        status, headers = self.server.answers[self.path]
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        return self.end_headers()

    def do_CONNECT(self):
        self.do_GET()

    def log_message(self, *_):
        pass
