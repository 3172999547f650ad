"""Levels that have an order: the user's, or that of numbers, ranges, and the usual rating scales in English."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from latentia.core.errors import InputError, nearest
from latentia.core.parameters import parameter
from latentia.data.levels import level_text, spelling
from latentia.io.statistical import NO_ANSWER
from latentia.io.table import loose, require_column
from latentia.wording import listed

# Each runs from low to high. Words that are joined by a bar have one rank.
_LADDERS = (
    "never|none of the time, almost never|hardly ever|very rarely, rarely|seldom|a little of the time, "
    "occasionally|once in a while, sometimes|some of the time, "
    "about half the time, regularly, often|frequently, usually|most of the time|mostly, very often|very frequently, "
    "almost always, always|all of the time|all the time",
    "never, less often, yearly|annually|once a year, a few times a year|several times a year|quarterly, "
    "less than once a month|less than monthly, monthly|once a month, a few times a month|several times a month, "
    "less than once a week, weekly|once a week, a few times a week|several times a week, most days|almost every day, "
    "daily|every day|once a day, several times a day",
    "none, lowest|very low|vlow|far below average, low, medium low|below average, "
    "medium|med|mid|middle|moderate|average|normal|neither low nor high|neither high nor low, "
    "medium high|above average, high, highest|very high|vhigh|far above average",
    "very small|tiny, small, medium|med, large|big, very large|extra large|huge",
    "terrible|very poor|very bad, poor|bad, below average, fair, average|ok|okay|satisfactory|acceptable, "
    "above average, good, very good, "
    "excellent",
    "none, minimal, mild|minor, moderate, severe|major, very severe|extreme|critical",
    "none|none at all|not at all|not, not very|notvery|not too|not so|not much|very little, a little|slightly|a bit, "
    "somewhat|some, moderately|fairly|a moderate amount, quite|quite a bit|quite a lot, very|a lot|very much, "
    "extremely|a great deal|completely",
    "definitely not|definitely no, probably not|probably no, maybe|might or might not|possibly, "
    "probably|probably yes, definitely|definitely yes",
    "not at all, several days, more than half the days, nearly every day",
    "far too little|much too little, too little, about right|just right, too much, far too much|much too much",
)
_RANKS = [
    {word: rank for rank, words in enumerate(ladder.split(", ")) for word in words.split("|")} for ladder in _LADDERS
]
_DEGREES = _RANKS[6]  # of any quality, as in "not very worried"
_POLES = {
    **{
        "agree": "disagree|do not agree",
        "satisfied": "dissatisfied|unsatisfied",
        "likely": "unlikely",
        "happy": "unhappy",
    },
    **{"important": "unimportant", "support|favor|favour": "oppose", "approve": "disapprove", "good": "bad|poor"},
    **{"easy": "difficult|hard", "positive": "negative", "better": "worse", "comfortable": "uncomfortable"},
    **{"like": "dislike", "safe": "unsafe", "favorable|favourable": "unfavorable|unfavourable"},
}
_STRENGTHS = {
    **dict.fromkeys(("slightly", "a little", "mildly"), 1),
    **dict.fromkeys(("somewhat", "fairly", "rather", "tend to", "partly", "moderately", "quite", "mostly"), 2),
    "": 3,
    **dict.fromkeys(("very", "strongly", "much"), 4),
    **dict.fromkeys(("extremely", "completely", "totally", "entirely", "fully", "very strongly"), 5),
}
_MIDDLE = re.compile(r"neither\b.*|neutral|undecided|indifferent|(about )?the same|no change")
_NUMBER = r"(-?\d{1,3}(?:,\d{3})+|-?\d{1,15}(?:\.\d+)?)(k\b|m\b| million)?"
_BELOW = r"<=?|≤|under|below|less than|fewer than|up to|younger than"
_ABOVE = r">=?|≥|over|above|more than|older than"
_LEADING = re.compile(rf"(?:({_BELOW})|({_ABOVE}))? ?[(\[]?[$€£]? ?{_NUMBER}(.*)")
_FACTORS = {"k": 1e3, "m": 1e6, " million": 1e6}
_RATE = re.compile(r"(.+?) (?:times? |days? )?(?:a|per|each) (day|week|month|year)( or (?:more|less))?")
_TIMES = {"less than once": 0.5, "once": 1, "once or twice": 1.5, "twice": 2, "a few": 3, "several": 3.5}
_EVERY = {"daily": "day", "every day": "day", "weekly": "week", "monthly": "month", "yearly": "year"}
_CODE_BEFORE = re.compile(r"\d+([.):=] | (?!to |or ))")
_CODE_AFTER = re.compile(r".*\D \((-?\d{1,2})\)")
_PERIOD = re.compile(r"(minute|hour|day|week|month|year)s?\b")
_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}

Rank = Callable[[str], float | tuple[float, int] | None]


def _by_number(text: str) -> tuple[float, int] | None:
    """Rank "2 Quite well", "18-24", "Under 18" and "$50k or more" by their first number."""
    if (match := _LEADING.fullmatch(text)) is None:
        return None
    is_metres = match[4] == "m" and not re.search("[$€£]", text)
    value = float(match[3].replace(",", "")) * (1 if is_metres else _FACTORS.get(match[4], 1))
    return value, -1 if match[1] else 1 if match[2] else 0


def _by_duration(text: str) -> tuple[float, int] | None:
    """Rank "6 months" before "1 year"."""
    rank, period = _by_number(text), _PERIOD.search(text)
    if rank is None or period is None or re.search(r"\b(a|per|times)\b|^\d+[.):=] ", text):
        return None
    return rank[0] * _DAYS[period[1]], rank[1]


def _by_rate(text: str) -> tuple[float, int] | None:
    """Rank "2-3 times a month" before "Once a week"."""
    if text in _EVERY:
        return 1 / _DAYS[_EVERY[text]], 0
    if (match := _RATE.fullmatch(text)) is None or _CODE_BEFORE.match(match[1]):
        return None
    rank = (_TIMES[match[1]], 0) if match[1] in _TIMES else _by_number(match[1])
    return rank and (rank[0] / _DAYS[match[2]], rank[1])


def _between(positive: str, negative: str) -> Rank:
    def rank(text: str) -> float | None:
        if _MIDDLE.fullmatch(text):
            return 0
        for pole, sign in (positive, 1), (negative, -1):
            match = re.fullmatch(rf"(.*?) ?\b(?:{pole})\b ?(.*)", text)
            if match and (strength := _STRENGTHS.get(match[1] + match[2])):
                return sign * strength
        return None

    return rank


def _by_degree(quality: str) -> Rank:
    def rank(text: str) -> float | None:
        if text == quality:
            return _DEGREES["very"] - 0.5
        return _DEGREES.get(" ".join(word for word in text.split() if word != quality))

    return rank


def _is_off_scale(level: str) -> bool:
    return bool(NO_ANSWER.fullmatch(level)) or loose(level) in ("other", "other (please specify)")


def scale_order(levels: Sequence[str]) -> tuple[tuple[str, ...], int]:
    """Return levels from low to high, and how many are on the scale; or the levels as they are, and 0.

    An answer like "Don't know" comes last, and is not on the scale.
    """
    texts = {level: loose(level.replace("_", " ")) for level in levels if not _is_off_scale(level)}
    if len(texts) < 2:
        return tuple(levels), 0
    nothing = {"none": (0.0, -2), "never": (0.0, -2)}
    ranks: list[Rank] = [
        lambda text: nothing.get(text) or _by_duration(text),
        lambda text: nothing.get(text) or _by_rate(text),
        lambda text: nothing.get(text) or _by_number(text),
        lambda text: int(code[1]) if (code := _CODE_AFTER.fullmatch(text)) else None,
        *(_between(*poles) for poles in _POLES.items()),
        *(ladder.get for ladder in _RANKS),
    ]
    quality, n_uses = Counter(text.rpartition(" ")[2] for text in texts.values()).most_common(1)[0]
    if n_uses > 1:
        ranks.append(_by_degree(quality))
    for rank in ranks:
        if all(rank(text) is not None for text in texts.values()):
            ordered = sorted(texts, key=lambda level: rank(texts[level]) or 0)
            return (*ordered, *(level for level in levels if level not in texts)), len(ordered)
    return tuple(levels), 0


def n_on_scale(levels: tuple[str, ...]) -> int:
    """Return how many of the first levels run along a known scale as they stand, in either direction."""
    scale, n_ordered = scale_order(levels)
    return n_ordered if levels[:n_ordered] in (scale[:n_ordered], scale[:n_ordered][::-1]) else 0


def given_orders(order: Any, columns: Iterable[Any]) -> dict[Any, Any]:
    """Return the levels that the user has put in order, by column. They come as a mapping, or as COLUMN=a,b,c."""
    if isinstance(order, Mapping):
        pairs = list(order.items())
    else:
        pairs = [str(item).partition("=")[::2] for item in ([order] if isinstance(order, str) else order or ())]
    if not all(len(levels) for _, levels in pairs):
        raise InputError(
            f"{parameter('order')} takes a column and its levels: {parameter('order', {'size': 'S,M,L'})}."
        )
    return {require_column(columns, str(name), parameter("order")): levels for name, levels in pairs}


def _typed_levels(text: str, known: Mapping[str, str]) -> Iterator[str]:
    """Part a,b,c at its commas, but not at those within a level."""
    parts = text.split(",")
    while parts:
        size = next((size for size in range(len(parts), 1, -1) if spelling(",".join(parts[:size])) in known), 1)
        yield ",".join(parts[:size]).strip()
        del parts[:size]


def in_given_order(levels: Sequence[str], given: Any, name: Any) -> tuple[tuple[str, ...], int]:
    """Return levels in the user's order, and how many that has. The others follow. An absent one is skipped."""
    known = {spelling(level): level for level in levels}
    texts = list(_typed_levels(given, known) if isinstance(given, str) else map(level_text, given))
    found = [text if text in levels else known.get(spelling(text)) for text in texts]
    ordered = tuple(dict.fromkeys(filter(None, found)))
    rest = [level for level in levels if level not in ordered]
    if None in found and (answers := [level for level in rest if not NO_ANSWER.fullmatch(level)]):
        absent = texts[found.index(None)]
        raise InputError(
            f"{parameter('order')}: column {name!r} has no level {absent!r}.{nearest(absent, answers)} "
            f"Its levels are {listed(levels, 12)}."
        )
    return (*ordered, *rest), len(ordered)
