"""Lessons made by hand, and a loopback server that stands in for Ollama, Gemini's embeddings and Qdrant."""

import json
import re
import secrets
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from labwright.contracts import subjects
from labwright.contracts.lessons import Lesson, LessonLearned, Source

SIZE = 512
SHRINKAGE = {
    "title": "Shrinking covariance estimates for imputation",
    "setting": "Imputing missing values in small tables.",
    "advice": "Shrink the covariance towards its diagonal.",
}
ANNEALING = {
    "title": "Reheating simulated annealing",
    "setting": "Travelling salesman tours.",
    "advice": "Restart cooling from the best tour.",
}
JITTER = {
    "stance": "strategy",
    "title": "Add jitter before Cholesky",
    "setting": "Gaussian processes.",
    "advice": "Raise the diagonal slightly.",
    "error": "LinAlgError: 7-th leading minor of the array is not positive definite",
}


async def learn(log, project, words, *, run="earlier", basis="measured", **changes):
    source = Source(run=run, step="round.0/seed.0", basis=basis, finding=f"Seen in {run}.")
    lesson = Lesson(id=secrets.token_hex(6), source=source, **{"stance": "promising", **words, **changes})
    await log.once(subjects.learned(project, lesson.id), LessonLearned(lesson=lesson))
    return lesson


def vector_of(text, model):
    """Texts are near if their longer words begin alike. Each model has its own axes."""
    vector = [0.0] * SIZE
    for word in re.findall(r"\w{5,}", text.lower()):
        vector[zlib.crc32(f"{word[:5]} {model}".encode()) % SIZE] += 1
    return vector


class FakeEmbeddings(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.embedded = []  # The model and the text.
        self.collections = {}
        self.is_down = False
        self.ready = threading.Event()
        self.ready.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ready.set()
        self.shutdown()
        self.server_close()

    @property
    def env(self):
        """A model of its own, since a process keeps each one that it has loaded."""
        return {"OLLAMA_HOST": self.url, "LABWRIGHT_EMBEDDINGS": f"ollama:{secrets.token_hex(4)}"}

    def answer(self, path, body, headers):
        self.ready.wait()
        if self.is_down:
            return 404, {"error": "model not found, try pulling it first"}
        if path == "/api/embed":
            return 200, {"embeddings": self._embed(body["model"], body["input"])}
        if path.endswith(":batchEmbedContents") and headers["x-goog-api-key"]:
            texts = [" ".join(part["text"] for part in each["content"]["parts"]) for each in body["requests"]]
            return 200, {"embeddings": [{"values": values} for values in self._embed(path, texts)]}
        return self._qdrant(*path.removeprefix("/collections/").partition("/")[::2], body)

    def _embed(self, model, texts):
        self.embedded += [(model, text) for text in texts]
        return [vector_of(text, model) for text in texts]

    def _qdrant(self, name, action, body):
        points, result = self.collections.get(name), {"status": "completed"}
        if (points is None) == bool(action):
            return 404 if action else 409, {"status": {"error": "wrong collection"}}
        if not action:
            self.collections[name], result = {}, True
        elif action == "points":
            batch = body["batch"]
            points.update(
                zip(batch["ids"], zip(batch["vectors"], batch["payloads"], strict=True), strict=True)
            )
        elif action == "points/delete":
            for point in body["points"]:
                points.pop(point, None)
        else:
            query = body["query"]["nearest"]
            hits = [
                {
                    "id": point,
                    "version": 0,
                    "payload": payload,
                    "score": sum(map(float.__mul__, vector, query)),
                }
                for point, (vector, payload) in points.items()
            ]
            result = {"points": [hit for hit in hits if hit["score"] >= body["score_threshold"]]}
        return 200, {"result": result, "status": "ok", "time": 0}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, reply = self.server.answer(self.path.partition("?")[0], body, self.headers)
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_PUT = do_POST

    def log_message(self, *_):
        pass
