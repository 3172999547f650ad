"""Reading many files as documents, on all cores. A file that cannot be read is named, and stops no other."""

import collections
import contextlib
import hashlib
import mailbox
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from latentia.core.errors import InputError
from latentia.core.isolation import Crashed, IsolatedPool, TimedOut
from latentia.core.parameters import parameter
from latentia.io.source import MOST_BYTES as MOST_PLAIN_BYTES
from latentia.io.source import NotText, byte_blocks, decode_as_found, describe_encoding, extension, is_unicode
from latentia.text.documents import Documents
from latentia.text.formats import kinds
from latentia.text.formats.prose import DAMAGED, OTHER_KIND, TOO_LARGE, Prose, Unreadable
from latentia.text.formats.running import line_key
from latentia.text.listing import READ_ERRORS, Source
from latentia.text.texts import Spool
from latentia.wording import counted, listed

MOST_BYTES = 256 << 20  # of a file that needs a parser, or of one message in a mailbox
MOST_SECONDS = 60.0  # for parsing one
_MOST_WAITING = 256  # files that are read ahead of the one that is awaited
_LETTERHEAD_FILES, _LETTERHEAD_SHARE = 3, 0.1  # of the PDFs, that have a line in their margins
_N_NAMED = 20  # of the files that are skipped for one fault

Outcome = Prose | Unreadable | InputError


class _Item(NamedTuple):
    """A file, or one message of a mailbox."""

    source: Source
    name: str
    outcome: Outcome | Future[Outcome]
    size: int = 0  # of the content that waits for its turn


def _messages(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The standard library reads a mailbox only by its path, and this one may be packed, so it gets a copy."""
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "mailbox")).open("wb") as file:
            file.writelines(block if b"\n" in block else block.replace(b"\r", b"\n") for block in blocks)
        with contextlib.closing(mailbox.mbox(copy, create=False)) as box:
            if not len(box):
                raise Unreadable(f"{DAMAGED}, with no message")
            for key in box.iterkeys():
                yield box.get_file(key).read(MOST_BYTES + 1)


def _contents(source: Source) -> Iterator[tuple[str, str, bytes]]:
    """Yield the id, kind and content of each document in a file."""
    if (kind := kinds.kind_by_name(source.path)) is None:
        raise Unreadable(OTHER_KIND)
    with source.open() as file:
        blocks = byte_blocks(file, source.path)
        parts = [next(blocks, b"")]
        if kind == kinds.PLAIN:
            kind = kinds.kind_by_content(parts[0][: kinds.START], source.path)
        if kind == kinds.MAILBOX:
            parts[0] = parts[0].removeprefix(b"\xef\xbb\xbf")
            for number, message in enumerate(_messages(block for own in (parts, blocks) for block in own), 1):
                yield f"{source.name}#{number}", kinds.MAIL, message
            return
        size, most = len(parts[0]), MOST_PLAIN_BYTES if kind == kinds.PLAIN else MOST_BYTES
        for block in blocks:
            parts.append(block)
            if (size := size + len(block)) > most:
                raise Unreadable(TOO_LARGE)
    yield source.name, kind, b"".join(parts)


def _items(source: Source, encoding: str | None, pool: IsolatedPool) -> Iterator[_Item]:
    """Plain text is decoded here, which is faster than sending it anywhere."""
    try:
        for name, kind, data in _contents(source):
            if kind == kinds.PLAIN:
                yield _Item(source, name, Prose(*decode_as_found(data, source.path, encoding)), len(data))
            elif len(data) > MOST_BYTES:
                yield _Item(source, name, Unreadable(TOO_LARGE))
            else:
                yield _Item(source, name, pool.submit(kinds.parse, kind, data, source.path, encoding), len(data))
    except NotText as error:
        yield _Item(source, source.name, error if extension(source.path) else Unreadable(OTHER_KIND))
    except (Unreadable, InputError) as error:
        yield _Item(source, source.name, error.with_traceback(None))
    except READ_ERRORS as error:
        why = f"as unreadable ({error.strerror})" if isinstance(error, OSError) and error.strerror else DAMAGED
        yield _Item(source, source.name, Unreadable(why))


def _awaited(item: _Item) -> Outcome:
    try:
        return item.outcome.result() if isinstance(item.outcome, Future) else item.outcome
    except TimedOut:
        return Unreadable(f"as taking over {MOST_SECONDS:g} seconds to read")
    except Crashed:
        return Unreadable(DAMAGED)


def _outcomes(sources: list[Source], encoding: str | None, n_jobs: int | None) -> Iterator[tuple[_Item, Outcome]]:
    """Yield what comes of each document, in order."""
    from latentia.core.threads import resolve_threads

    waiting, size = collections.deque[_Item](), 0
    with IsolatedPool(resolve_threads(n_jobs), MOST_SECONDS) as pool:
        for item in (item for source in sources for item in _items(source, encoding, pool)):
            waiting.append(item)
            size += item.size
            while waiting and (
                len(waiting) > _MOST_WAITING or size > MOST_BYTES or not isinstance(waiting[0].outcome, Future)
            ):
                size -= waiting[0].size
                yield waiting[0], _awaited(waiting.popleft())
        for item in waiting:
            yield item, _awaited(item)


class Collection:
    """The documents of some files, and what became of the files that gave none."""

    def __init__(self, sources: list[Source], encoding: str | None, n_jobs: int | None) -> None:
        if encoding is not None:
            decode_as_found(b"", Path(), encoding)  # an unknown one is not each file's fault
        self._spool = Spool()
        self._numbers: list[int] = []  # of the texts, in the spool
        self._rows: list[dict[str, str]] = []
        self.origins: list[str] = []  # the name of each document's file
        self._skipped = collections.defaultdict[str, list[str]](list)  # names, by the reason
        self._errors: list[str] = []
        self._encodings = collections.defaultdict[str, list[int]](list)  # documents, by their encoding
        self._margins: dict[int, tuple[bytes, tuple[str, ...]]] = {}  # a PDF's digest, and the lines at its edges
        self._scanned: dict[str, int] = {}  # pages
        for item, outcome in _outcomes(sources, encoding, n_jobs):
            if isinstance(outcome, Prose):
                self._add(item, outcome)
            elif isinstance(outcome, Unreadable):
                self._skipped[str(outcome)].append(item.name)
            else:
                # A summary is shared, so it has the file's id. Another process has spelled the parameter for Python.
                message = str(outcome).replace(str(item.source.path), item.name, 1)
                self._errors.append(message.replace("`encoding`", parameter("encoding")))
                self._skipped["that could not be read as text"].append(item.name)
        self._drop_letterheads()

    def _add(self, item: _Item, prose: Prose) -> None:
        document = len(self._rows)
        self._numbers.append(self._spool.add(prose.text))
        self._rows.append({"id": item.name, **dict(prose.columns)})
        self.origins.append(item.source.name)
        if not is_unicode(prose.encoding) and not prose.text.isascii():
            self._encodings[prose.encoding].append(document)
        if prose.margins:
            digest = hashlib.blake2b(prose.text.encode("utf-8", "surrogatepass"), digest_size=16).digest()
            self._margins[document] = digest, prose.margins
        if prose.n_scanned_pages:
            self._scanned[item.name] = prose.n_scanned_pages

    def _drop_letterheads(self) -> None:
        """A PDF of one page cannot show which of its lines are running ones, but a set of them can."""
        distinct = dict(self._margins.values())
        repeats = collections.Counter(key for keys in distinct.values() for key in keys)
        least = max(_LETTERHEAD_FILES, _LETTERHEAD_SHARE * len(distinct))
        texts = self._spool.texts(self._numbers)
        for document, (_, keys) in self._margins.items():
            if running := {key for key in keys if repeats[key] >= least}:
                lines = [line for line in texts[document].split("\n") if line_key(line) not in running]
                if lines:
                    self._numbers[document] = self._spool.add("\n".join(lines))

    def losses(self) -> list[str]:
        """Say which files and pages were not read, and why."""
        notes = [
            f"Skipped {counted(len(names), 'file')} {why}: {listed(names, 3 if why == OTHER_KIND else _N_NAMED)}."
            for why, names in self._skipped.items()
        ]
        notes += self._errors[:3]
        if n_pages := sum(self._scanned.values()):
            notes.append(f"Found no text on {counted(n_pages, 'scanned page')} of {listed(self._scanned, _N_NAMED)}.")
        return notes

    def documents(self) -> Documents:
        """Return the documents, with notes on all that was skipped or assumed."""
        texts = self._spool.texts(self._numbers)
        has_mailbox = any(row["id"] != origin for row, origin in zip(self._rows, self.origins, strict=True))
        notes = [
            "Each file, and each message in a mailbox, is a document." if has_mailbox else "Each file is a document."
        ]
        for encoding, documents in self._encodings.items():
            files = listed((self._rows[document]["id"] for document in documents), 3)
            notes.append(describe_encoding(encoding, texts[documents[0]], f"The encoding of {files}"))
        metadata = pd.DataFrame(self._rows or {"id": []}, dtype=object).fillna("")
        return Documents(texts, metadata, (*notes, *self.losses()))
