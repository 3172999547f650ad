"""Turning texts into vectors with an ONNX graph.

A text's vector depends on that text alone. Only windows of equal length share a batch, so nothing is padded, and each
batch runs on one thread, so no sum is split. A text longer than the encoder's window is read in equal windows,
whose vectors are averaged.
"""

import contextlib
import itertools
import os
import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.threads import thread_map
from latentia.topics.vectors.files import DEFAULT_ENCODER, EncoderFiles, needing_extra

_BATCH_PIECES = 512  # word pieces; twice as fast as one title at a time, and more would leave the processor's cache
_BATCHES_A_STEP = 8  # for each thread, between two reports of progress
_ENGLISH_VOCABULARY = 30_522, 1996  # the size of BERT's, which most English encoders share, and its number for "the"
_POOLINGS: dict[str, Callable[[FloatArray], FloatArray]] = {  # of (texts, pieces, dimensions)
    "cls": lambda pieces: pieces[:, 0],
    "max": lambda pieces: pieces.max(axis=1),
    "mean": lambda pieces: pieces.mean(axis=1),
    "mean_sqrt_len_tokens": lambda pieces: pieces.sum(axis=1) / np.sqrt(pieces.shape[1]),
    "weightedmean": lambda pieces: np.average(pieces, axis=1, weights=np.arange(pieces.shape[1]) + 1),
    "lasttoken": lambda pieces: pieces[:, -1],
}
_INPUTS: dict[str, Callable[[FloatArray], FloatArray]] = {  # from the pieces' numbers
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.zeros_like(ids) + np.arange(ids.shape[1]),
}
_POOLED, _BY_PIECE = "sentence_embedding", ("last_hidden_state", "token_embeddings")  # the names of outputs


def unit_rows(vectors: FloatArray) -> FloatArray:
    """Return the rows at length 1. A row of zeros stays."""
    lengths = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True))
    return vectors / np.where(lengths > 0, lengths, 1)


class Encoder:
    """A sentence encoder, ready to run."""

    def __init__(self, files: EncoderFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before the import; onnxruntime otherwise reports its use
        with needing_extra():
            import onnxruntime
            import tokenizers

        onnxruntime.disable_telemetry_events()  # where the program had imported it already
        self.name = files.name
        self._files = files
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # its errors are raised too
        with self._blaming_files():
            self._session = onnxruntime.InferenceSession(files.graph, options, providers=["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(files.folder / "tokenizer.json")
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
            self._lowers_case = files.lowers_case()
            self._opening, self._closing = self._frame(files.prompt())
            self._window = max(files.window() - len(self._opening) - len(self._closing), 1)
            self._batch_pieces = 1 if files.scales_by_batch() else _BATCH_PIECES
            self._poolings = [_POOLINGS[name] for name in files.poolings()]
            self._inputs = {entry.name: (_INPUTS[entry.name], entry.type) for entry in self._session.get_inputs()}
            outputs = [entry.name for entry in self._session.get_outputs()]
            self._output = next(name for name in (_POOLED, *_BY_PIECE, outputs[0]) if name in outputs)
            if files.has_dense_layer() and self._output != _POOLED:
                warnings.warn(
                    f"The graph of {self.name.name} lacks its last, dense layer, which is left out.", stacklevel=2
                )
        self.n_dimensions: int = self._run([self._pieces("a")]).shape[1]

    @contextlib.contextmanager
    def _blaming_files(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # which is the only base of onnxruntime's errors
            cause = f"{error} is not known" if isinstance(error, KeyError) else " ".join(str(error).split())[:300]
            raise InputError(
                f"{self.name.name}: cannot be run as a sentence encoder ({cause.rstrip('.')}). Copy its files again, "
                f"or choose another, such as {DEFAULT_ENCODER}."
            ) from None

    def _pieces(self, text: str) -> list[int]:
        text = text.lower() if self._lowers_case else text
        return self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids

    def _frame(self, prompt: str) -> tuple[list[int], list[int]]:
        """Return the pieces that go before and after each window, such as [CLS] and [SEP]."""
        bare = self._pieces("a")
        framed = self._tokenizer.encode("a").ids
        start = framed.index(bare[0])
        return framed[:start] + self._pieces(prompt.strip()), framed[start + len(bare) :]

    def languages(self) -> list[str]:
        """Return the languages that the encoder knows, or none if its files do not tell."""
        vocabulary = self._tokenizer.get_vocab_size(), self._tokenizer.token_to_id("the")
        return self._files.languages() or (["en"] if vocabulary == _ENGLISH_VOCABULARY else [])

    def _windows(self, text: str) -> list[list[int]]:
        pieces = self._pieces(text)
        n_windows = -(-len(pieces) // self._window)
        return [pieces[len(pieces) * at // n_windows : len(pieces) * (at + 1) // n_windows] for at in range(n_windows)]

    def _run(self, windows: list[list[int]]) -> FloatArray:
        """Return the unit vectors of windows of one length."""
        ids = np.array([self._opening + window + self._closing for window in windows])
        feed = {
            name: make(ids).astype(np.int32 if "int32" in kind else np.int64)
            for name, (make, kind) in self._inputs.items()
        }
        with self._blaming_files():
            (found,) = self._session.run([self._output], feed)
            found = found.astype(np.float32, copy=False)
            if found.ndim == 3:
                found = np.hstack([pool(found) for pool in self._poolings])
            if found.ndim != 2 or len(found) != len(ids) or self._output == "logits" or not np.isfinite(found).all():
                raise ValueError(f"its output {self._output!r} is not a vector for each text")
        return unit_rows(found)

    def _batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Yield the windows that run together, longest first."""
        longest_first = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
        for length, group in itertools.groupby(longest_first, lengths.__getitem__):
            size = max(self._batch_pieces // (length + len(self._opening) + len(self._closing)), 1)
            while batch := list(itertools.islice(group, size)):
                yield batch

    def encode(self, texts: Sequence[str], threads: int, report: Callable[[float], None]) -> FloatArray:
        """Return each text's unit vector in half precision, or zeros for a blank. `report` gets the part done."""
        by_text = [self._windows(text) for text in texts]
        windows = list(itertools.chain.from_iterable(by_text))
        found = np.zeros((len(windows), self.n_dimensions), np.float32)

        def run(batch: list[int]) -> None:
            found[batch] = self._run([windows[at] for at in batch])

        batches = list(self._batches(list(map(len, windows))))
        step = _BATCHES_A_STEP * threads
        for first in range(0, len(batches), step):
            report(first / len(batches))
            thread_map(run, batches[first : first + step], threads)
        sums = np.zeros((len(texts), self.n_dimensions), np.float32)
        np.add.at(sums, np.repeat(np.arange(len(texts)), list(map(len, by_text))), found)
        return unit_rows(sums).astype(np.float16)
