"""The models that turn text into vectors. Each loader imports its own library, and may block for minutes."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from labwright.infra import places
from labwright.infra.errors import BadInput, Mendable

VARIABLE = "LABWRIGHT_EMBEDDINGS"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "Xenova/all-MiniLM-L6-v2"
EXPORTS = {  # The repository and file of each one's ONNX export. The first is fastembed's own.
    MULTILINGUAL: ("Qdrant/paraphrase-multilingual-MiniLM-L12-v2-onnx-Q", "model_optimized.onnx"),
    ENGLISH: (ENGLISH, "onnx/model.onnx"),
}
# The multilingual model is much the weaker on English, so it is fetched only for a query that needs it.
DEFAULT = f"fastembed:{ENGLISH},fastembed:{MULTILINGUAL}"
CLEAR_LEAD = 10  # In py3langid's log probabilities.
THREADS = 1  # The other cores may be running timed jobs.
TOKENIZER_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
OLLAMA_PORT = 11434
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Model:
    name: str  # Two models with one name give the same vectors.
    embed: Callable[[Sequence[str]], Iterable[Any]]


def chosen() -> tuple[str, str]:
    """The user's models for English and for other languages, checked without loading anything."""
    choices = [choice.strip() for choice in (os.environ.get(VARIABLE, "").strip() or DEFAULT).split(",")]
    named = all(kind in LOADERS and name for kind, _, name in (each.partition(":") for each in choices))
    if choices != ["off"] and not (named and len(choices) <= 2):
        raise BadInput(
            f"{VARIABLE} should be off, or one or two of fastembed:MODEL, onnx:FOLDER, google:MODEL "
            f"and ollama:MODEL, not `{','.join(choices)}`"
        )
    return choices[0], choices[-1]


def is_english(text: str) -> bool:
    """A few technical words look like any language, so another one must lead clearly."""
    import py3langid

    scores: dict[str, float] = dict(py3langid.rank(text))
    return max(scores.values()) - scores["en"] < CLEAR_LEAD


def load(choice: str) -> Model:
    if choice == "off":
        raise Mendable(f"{VARIABLE} is off")
    kind, _, name = choice.partition(":")
    return LOADERS[kind](name)


def _fastembed(name: str) -> Model:
    if name in EXPORTS:
        repository, file = EXPORTS[name]
        return _onnx(f"fastembed:{name}", _downloaded(repository, file), file)
    from fastembed import TextEmbedding

    return Model(f"fastembed:{name}", TextEmbedding(name, str(places.cache() / "embeddings"), THREADS).embed)


def _downloaded(repository: str, file: str) -> Path:
    """fastembed's own download retries a refusal for 12 s, and holds up the exit of the process."""
    import httpx2
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars, logging  # type: ignore[attr-defined]

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    cache = places.cache() / "embeddings"
    for name in (*TOKENIZER_FILES, file):
        if not isinstance(path := try_to_load_from_cache(repository, name, cache), str):
            try:
                with disable_progress_bars():
                    path = hf_hub_download(repository, name, cache_dir=cache)
            except (OSError, httpx2.HTTPError) as error:
                cause = str(error.__cause__ or error).strip().partition("\n")[0]
                raise Mendable(f"{repository} could not be downloaded ({cause:.120})") from error
    return Path(str(path)).parents[file.count("/")]


def _folder(name: str) -> Model:
    folder = Path(name).expanduser().resolve()
    weights = next(chain(folder.glob("onnx/model.onnx"), sorted(folder.glob("*.onnx"))), None)
    if weights is None:
        raise Mendable(f"{folder} holds no .onnx file")
    with weights.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return _onnx(f"onnx:{digest}", folder, weights.relative_to(folder).as_posix())


def _onnx(name: str, folder: Path, file: str) -> Model:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    with suppress(ValueError):  # This process has registered it before.
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 0, file)
    model = TextEmbedding(name, str(places.cache() / "embeddings"), THREADS, specific_model_path=str(folder))
    return Model(name, model.embed)


def _google(name: str) -> Model:
    from google.genai import Client, types

    from labwright.infra.models.providers import PROVIDERS

    provider = PROVIDERS["google"]
    if not provider.key:
        raise Mendable(f"google:{name} needs {provider.key_variable}")
    options = types.HttpOptions(base_url=provider.url, timeout=TIMEOUT_SECONDS * 1000)
    client = Client(vertexai=False, api_key=provider.key, http_options=options)

    def embed(texts: Sequence[str]) -> Iterable[Any]:
        # Plain strings would be merged into one input.
        contents: list[Any] = [types.Content(parts=[types.Part(text=text)]) for text in texts]
        config = types.EmbedContentConfig(output_dimensionality=768)
        reply = client.models.embed_content(model=name, contents=contents, config=config)
        return [each.values for each in reply.embeddings or ()]

    return Model(f"google:{name}", embed)


def _ollama(name: str) -> Model:
    import httpx2

    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "127.0.0.1"
    if "://" not in host:  # Ollama's own way to read the variable.
        host = f"http://{host}" + f":{OLLAMA_PORT}" * (":" not in host.rpartition("]")[2])

    def embed(texts: Sequence[str]) -> Iterable[Any]:
        body = {"model": name, "input": list(texts)}
        try:
            reply = httpx2.post(f"{host}/api/embed", json=body, timeout=TIMEOUT_SECONDS)
        except httpx2.HTTPError as error:
            raise Mendable(f"Ollama did not answer at {host.rpartition('@')[2]}: {error}") from error
        if reply.is_error:
            raise Mendable(f"Ollama answered {reply.status_code}: {reply.text:.200}")
        return list(reply.json()["embeddings"])

    return Model(f"ollama:{name}", embed)


LOADERS = {"fastembed": _fastembed, "onnx": _folder, "google": _google, "ollama": _ollama}
