"""The files of a sentence encoder: finding them in a folder or on Hugging Face, and what they say.

The layout is that of sentence-transformers. Only JSON, a model card and an ONNX graph are read, and none is code.
"""

import contextlib
import dataclasses
import hashlib
import json
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.io.fields import Record, optional
from latentia.io.source import PathLike

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # so that a command gives the same topics next year
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_HUB_NAME = re.compile(r"\w+([.-]\w+)*/\w+([.-]\w+)*", re.ASCII)
_GRAPHS = "onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx"
_SETTINGS = (
    "tokenizer.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "1_Pooling/config.json",
)
_CARD = "README.md"
_POOLINGS = {  # by the flag that older releases of sentence-transformers write; newer ones write the name
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_WIDEST_WINDOW = 512  # word pieces; attention costs the square of it


class EncoderName(NamedTuple):
    """What a topic model keeps of its encoder. A folder's path is private, and is not kept."""

    name: str  # on Hugging Face, or the folder's own
    revision: str | None  # the commit on Hugging Face; None for a folder
    digest: str  # of the files that decide the vectors


def _is_hub_name(name: str) -> bool:
    """Say whether a model on Hugging Face could have this name."""
    return len(name) <= 96 and bool(_HUB_NAME.fullmatch(name))


def _stored_name(name: str, revision: str | None, digest: str) -> EncoderName:
    """Check a model file's encoder, since its parts go into paths and addresses."""
    is_on_hub = revision is not None and re.fullmatch("[0-9a-f]{40}", revision) and _is_hub_name(name)
    if not (re.fullmatch("[0-9a-f]{64}", digest) and (revision is None or is_on_hub)):
        raise ValueError("its encoder is not a possible one")
    return EncoderName(name, revision, digest)


ENCODER_NAME = Record(_stored_name, name=str, revision=optional(str), digest=str)


@contextlib.contextmanager
def needing_extra() -> Iterator[None]:
    """Import the optional packages within."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'Making sentence vectors needs the "embed" extra ({error}): '
            "run `pip install --upgrade onnxruntime tokenizers huggingface-hub`."
        ) from None


@dataclasses.dataclass(frozen=True)
class EncoderFiles:
    """An encoder on this machine."""

    folder: Path
    graph: Path
    name: EncoderName

    @classmethod
    def in_folder(cls, folder: Path, hub_name: str | None = None) -> "EncoderFiles":
        """Check and identify the files. A snapshot of Hugging Face's cache is named after its commit."""
        graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
        if graph is None:
            raise _no_graph(hub_name or str(folder))
        if not (folder / "tokenizer.json").is_file():
            raise InputError(f"{hub_name or folder}: has no tokenizer.json. Save the model's fast tokenizer beside it.")
        digest = hashlib.sha256()
        for path in graph, *(graph.with_name(name) for name in _weights(graph.name)), *map(folder.joinpath, _SETTINGS):
            if path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        own_name = folder.resolve().name
        return cls(folder, graph, EncoderName(hub_name or own_name, hub_name and own_name, digest.hexdigest()))

    def _settings(self, name: str) -> Any:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def poolings(self) -> list[str]:
        """Return how the word pieces' vectors become one. Several ways are set end to end."""
        settings = self._settings("1_Pooling/config.json")
        named = settings.get("pooling_mode") or [name for flag, name in _POOLINGS.items() if settings.get(flag)]
        return [named] if isinstance(named, str) else list(named) or ["mean"]

    def window(self) -> int:
        """Return the most word pieces that the encoder is meant to read at once."""
        stated = (
            self._settings("sentence_bert_config.json").get("max_seq_length")
            or (self._settings("tokenizer.json").get("truncation") or {}).get("max_length")
            or self._settings("tokenizer_config.json").get("model_max_length")
        )
        return min(int(stated or _WIDEST_WINDOW), _WIDEST_WINDOW)

    def lowers_case(self) -> bool:
        """Say whether text is put in lower case before the tokenizer sees it."""
        return bool(self._settings("sentence_bert_config.json").get("do_lower_case"))

    def prompt(self) -> str:
        """Return what is put before each text."""
        settings = self._settings("config_sentence_transformers.json")
        return (settings.get("prompts") or {}).get(settings.get("default_prompt_name"), "")

    def has_dense_layer(self) -> bool:
        """Say whether a layer follows the pooling."""
        return any(module["type"].endswith("Dense") for module in self._settings("modules.json"))

    def languages(self) -> list[str]:
        """Return the languages that the model card lists, if any."""
        import yaml
        from huggingface_hub import metadata_load

        try:
            stated = (metadata_load(self.folder / _CARD) or {}).get("language") or []
        except (OSError, ValueError, yaml.YAMLError):  # a card is optional, and no vector depends on it
            return []
        return [str(code).lower().partition("-")[0] for code in (stated if isinstance(stated, list) else [stated])]

    def scales_by_batch(self) -> bool:
        """Say whether the graph rounds its values on a scale that it takes from the whole batch."""
        with self.graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(b"DynamicQuantize") >= 0


def _weights(graph: str) -> list[str]:
    """Return the names under which exporters put a large graph's weights beside it."""
    return [f"{graph}_data", f"{graph}.data"]


def _no_graph(name: str) -> InputError:
    return InputError(
        f"{name}: has no model.onnx, by itself or in a folder onnx. Choose a model with ONNX weights, such as "
        f"{DEFAULT_ENCODER}, or export this one with `optimum-cli export onnx` and name the folder."
    )


def downloaded(name: str, revision: str) -> Path | None:
    """Return the folder of a commit that Hugging Face's cache has, without asking the network."""
    with needing_extra():
        from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(name, "tokenizer.json", revision=revision)
    folder = Path(found).parent if isinstance(found, str) else None
    return folder if folder and any((folder / graph).is_file() for graph in _GRAPHS) else None


def _download(name: str, revision: str, watch: Watcher | None) -> Path:
    """Fetch one graph and the settings. The tokenizer comes last, so that it marks a whole download."""
    import huggingface_hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    present = huggingface_hub.list_repo_files(name, revision=revision)
    graph = next((graph for graph in _GRAPHS if graph in present), None)
    if graph is None:
        raise _no_graph(name)
    wanted = [file for file in (graph, *_weights(graph), _CARD, *reversed(_SETTINGS)) if file in present]

    def report(done: int) -> None:
        if watch:
            watch(Progress(f"Downloading {name}", done, len(wanted), unit="files"))

    report(0)
    with disable_progress_bars():
        for done, file in enumerate(wanted, 1):
            path = Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
            report(done)
    return path.parents[file.count("/")]


def _from_hub(name: str, revision: str, watch: Watcher | None) -> Path:
    if folder := downloaded(name, revision):
        return folder
    try:
        return _download(name, revision, watch)
    except InputError:
        raise
    except Exception as error:  # the errors of the hub's HTTP client have no common base with its own
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"{name}: is not a folder here, and could not be downloaded from Hugging Face ({cause}). Check the name "
            f"and the connection, or give {parameter('embeddings')} a folder that holds the encoder."
        ) from None


def find_encoder(source: PathLike, revision: str | None = None, watch: Watcher | None = None) -> EncoderFiles:
    """Return the encoder in a folder, or else the one of this name on Hugging Face, downloading it if need be."""
    folder = Path(source).expanduser()
    name = str(source)
    if name and os.path.isdir(folder):  # noqa: PTH112  # the name may be too long for a path
        return EncoderFiles.in_folder(folder)
    if not isinstance(source, str) or os.path.exists(name) or not _is_hub_name(name):  # noqa: PTH110
        raise InputError(
            f"{name}: is neither a folder that holds an encoder, nor a name on Hugging Face such as "
            f"{DEFAULT_ENCODER}. Give {parameter('embeddings')} one of those, or vectors in a .npy file."
        )
    if name == DEFAULT_ENCODER:
        revision = revision or _DEFAULT_REVISION
    return EncoderFiles.in_folder(_from_hub(name, revision or "main", watch), name)
