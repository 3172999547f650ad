"""Small pieces of the sentences that users read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

# A carriage return may stand before a line feed. A pattern that starts with one class is searched for much faster.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f](?!(?<=\r)\n)")
_WORD = re.compile(r"(?:[^\W\d_\u2e80-\uffff]{1,16}|\d{1,16}|.)[\s_.-]?", re.DOTALL)  # a Chinese character is one
_SIGNS = {chr(code): chr(0x2400 + code) for code in range(32)} | {"\x7f": "␡", "\x0b": " ", "\x0c": " ", "\r": " "}


def counted(number: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def shorten(text: str, length: int) -> str:
    """Cut text to a length, with an ellipsis."""
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def _forks(names: Sequence[Sequence[str]]) -> list[list[int]]:
    """Return for each list of words the places at which it parts from another that began in the same way."""
    branches: dict[int, dict[str, int]] = defaultdict(dict)  # a trie: by node and next word, the next node
    n_nodes = 1
    paths = []
    for words in names:
        path = [0]
        for word in [*words, ""]:
            path.append(branches[path[-1]].setdefault(word, n_nodes))
            n_nodes += 1
        paths.append(path[:-1])
    return [[min(at, len(path) - 2) for at, node in enumerate(path) if len(branches[node]) > 1] for path in paths]


def _joined(words: Sequence[str], kept: set[int]) -> str:
    """Join some of the words, with an ellipsis for each stretch of the others."""
    text = "" if 0 in kept else "…"
    for at in sorted(kept):
        is_followed = at + 1 in kept or at + 1 == len(words)
        text += words[at] if is_followed else words[at].rstrip(" _.-") + "…"
    return text


def _abridge(words: Sequence[str], forks: Sequence[int], length: int) -> str:
    """Keep the words at the forks, and then as many as fit: the first, those after each fork, those from the start."""
    if not forks or len("".join(words[: forks[-1] + 1])) <= 2 * length / 3:
        return shorten("".join(words), length)
    kept = {forks[-1]}
    for stretch in forks[::-1], [0], *(range(fork, len(words)) for fork in forks[::-1]), range(len(words)):
        for at in stretch:
            if len(_joined(words, kept | {at})) > length:
                break
            kept.add(at)
    return shorten(_joined(words, kept), length)


def abridged(names: Iterable[str], length: int) -> list[str]:
    """Cut names to a length by leaving out what they have in common, so that different names get different labels."""
    names = list(names)
    if max(map(len, names), default=0) <= length:
        return names
    distinct = {name: _WORD.findall(name) for name in names}
    labels = {
        name: name if len(name) <= length else _abridge(words, forks, length)
        for (name, words), forks in zip(distinct.items(), _forks(list(distinct.values())), strict=True)
    }
    uses = Counter(labels.values())
    for number, (name, label) in enumerate(labels.items(), 1):
        if uses[label] > 1 and label != name:
            labels[name] = f"{shorten(label, length - len(str(number)) - 2)} #{number}"
    return [labels[name] for name in names]


def listed(items: Iterable[object], most: int = 8) -> str:
    """Return the first few items, quoted, shortened and joined by commas."""
    names = [str(item) for item in items]
    shown = ", ".join(map(repr, abridged(names[:most], 40)))
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def percent(share: float) -> str:
    """Return "12.3%", and never "0.0%" for something that is there."""
    return f"{share:.1%}" if share >= 0.00095 or share == 0 else "<0.1%"


def points(difference: float, sign: str = "") -> str:
    """Return a difference of shares in percentage points, to two digits. With `sign="+"` a gain has its sign too."""
    return f"{float(f'{100 * difference:.2g}') + 0:{sign},g}".replace("-", "−")


def figure(value: float, digits: int = 4) -> str:
    """Return a number with at least so many significant digits, and an exponent only if it is huge or tiny."""
    if 10.0 ** (digits - 1) <= abs(value) < 1e8:
        return f"{value:,.0f}"
    return f"{value + 0:,.{digits}g}"


def printable(text: str) -> str:
    """Put a visible sign for each control character but tabs and line ends, so that none steers a terminal."""
    return _CONTROL.sub(lambda found: _SIGNS.get(found[0], "\ufffd"), text)
