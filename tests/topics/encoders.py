"""A tiny sentence encoder, whose graph only looks each word up in a table."""

import json

import numpy as np

from tests.samples import THEMES

RARE = {"sea": "galleon", "farm": "silo", "music": "oboe"}  # words that the encoder knows, and no corpus has
WORDS = ["[UNK]", "[CLS]", "[SEP]", "the", "a", *RARE.values(), *(word for own in THEMES.values() for word in own)]
WINDOW = 24


def word_vectors(seed=0):
    """Return a vector for each word, which lies near its theme's axis."""
    table = np.random.default_rng(seed).normal(0, 0.1, (len(WORDS), 8)).astype(np.float32)
    for axis, (theme, own) in enumerate(THEMES.items()):
        table[[WORDS.index(word) for word in (*own, RARE[theme])], axis] += 1
    return table


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    """Return a protocol buffer of (field number, value) pairs. The numbers are those of onnx.proto."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += _varint(number << 3), _varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            parts += _varint(number << 3 | 2), _varint(len(content)), content
    return b"".join(parts)


def _tensor_port(name, element_type, *axes):
    shape = _message(*((1, _message((2, axis))) for axis in axes))
    return _message((1, name), (2, _message((1, _message((1, element_type), (2, shape))))))


def write_encoder(folder, seed=0, pooling="mean"):
    table, float32, int64 = word_vectors(seed), 1, 7
    graph = _message(
        (1, _message((1, "table"), (1, "input_ids"), (2, "last_hidden_state"), (4, "Gather"))),
        (2, "lookup"),
        (5, _message((1, len(table)), (1, table.shape[1]), (2, float32), (8, "table"), (9, table.tobytes()))),
        (11, _tensor_port("input_ids", int64, "texts", "pieces")),
        (12, _tensor_port("last_hidden_state", float32, "texts", "pieces", "dimensions")),
    )
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    switches = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], True)
    files = {
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "BertNormalizer", **switches},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": model | {"max_input_chars_per_word": 100, "vocab": {word: at for at, word in enumerate(WORDS)}},
        },
        "sentence_bert_config.json": {"max_seq_length": WINDOW},
        "1_Pooling/config.json": {f"pooling_mode_{pooling}_tokens": True},
    }
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(_message((1, 8), (7, graph), (8, _message((2, 13)))))
    (folder / "README.md").write_text("---\nlanguage: en\n---\n")
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder
