"""The rules that turn words into a model's vocabulary: learned once, saved, and applied to new text."""

import collections
import dataclasses
import functools
import itertools
import numbers
import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import regex

from latentia.core.arrays import BoolArray, IntArray, tally
from latentia.core.errors import InputError, amount, whole_number
from latentia.core.parameters import parameter
from latentia.io.fields import Record, added, many, optional
from latentia.text.abbreviations import ENGLISH
from latentia.text.korean import find_nouns, noun_of
from latentia.text.languages import (
    UNKNOWN,
    guess_language,
    resolve_language,
    stemmer_of,
    stop_words_of,
    unspaced_language,
)
from latentia.text.phrases import Pairs, find_names, find_pairs, join_pairs
from latentia.text.scanning import BREAK, PLACEHOLDERS
from latentia.text.spelling import OWN_SPELLING, normalize
from latentia.text.splitting import split_texts
from latentia.text.terms import JOINER, check_pattern, term_of
from latentia.text.tokens import Tokens, number_words
from latentia.text.words import Tokenizer, word_spans
from latentia.wording import listed

Content = Sequence[str] | Tokens  # running text, or words that the user has already split

REVISION = 2  # of the tokeniser. Tokens stored by an earlier one cannot be made again exactly
_NAME_PASSES = 3  # each can double a name's length
_PHRASE_PASSES = 2  # the second joins a phrase to a word or to another phrase
_TYPED = 20  # so few stop words were chosen for this text, and one that it lacks is likely a mistake
_KANJI = regex.compile(r"\p{Han}")
_HIRAGANA = regex.compile(r"\p{Hiragana}{1,3}")
_SYLLABLE = regex.compile(r"[\p{Han}가-힣]")


@dataclasses.dataclass(frozen=True)
class Options:
    """What the user asks for. None leaves a choice to the kind and size of the input."""

    language: str | None = None
    stop_words: Iterable[str] | None = None
    extra_stop_words: Iterable[str] = ()
    keep_words: Iterable[str] = ()
    token_pattern: str | None = None
    min_df: int | None = None
    max_df: float | None = None
    min_length: int | None = None
    stem: bool = False
    phrases: bool = False
    chunk: int | None = 100  # only running text is cut
    drop_duplicates: bool = False
    n_jobs: int | None = -1


class Dropped(NamedTuple):
    """What one rule took out."""

    reason: str
    n_tokens: int
    n_words: int
    examples: list[
        str
    ]  # the most frequent. Numbers and addresses have none, and no count of words: they may be private


@dataclasses.dataclass(frozen=True)
class Preparation:
    """Everything needed to treat new documents as the training documents were treated."""

    vocabulary: list[str]
    from_text: bool = False
    language: str = "en"
    unspaced: bool = False
    stop_words: list[str] = dataclasses.field(default_factory=list)
    min_length: int = 0
    min_df: int = 0
    stem: bool = False
    phrases: list[Pairs] = dataclasses.field(default_factory=list)
    chunk: int = 0  # the length of a passage in tokens; 0 leaves documents whole
    keep_words: list[str] = dataclasses.field(default_factory=list)  # no rule drops or changes them
    token_pattern: str | None = None
    max_df: int | None = None  # in documents
    keep_syllables: bool = False  # one Chinese character or Korean syllable is not too short
    names: list[Pairs] = dataclasses.field(default_factory=list)  # Chinese characters that are joined
    nouns: list[str] = dataclasses.field(default_factory=list)  # Korean stems, whose endings come off
    revision: int = REVISION
    abbreviations: list[str] = dataclasses.field(default_factory=list)  # in capitals they are not stop words

    @property
    def tokenizer(self) -> Tokenizer:
        """The rules that find the words."""
        return Tokenizer(
            self.language, self.unspaced, tuple(self.keep_words), self.token_pattern, tuple(self.abbreviations)
        )

    def spelled(self, words: Iterable[str]) -> list[str]:
        """Return the words in the spelling under which they are counted."""
        return [normalize(word, self.language) for word in words]

    def keys(self, words: Iterable[str]) -> list[str]:
        """Return what each word is counted under: itself, or its stem."""
        if not self.stem:
            return list(words)
        stem, kept = stemmer_of(self.language), set(self.keep_words)
        # The space keeps a word apart from any stem that is spelled as it is.
        return [f"{word} " if word in kept else JOINER.join(map(stem, word.split(JOINER))) for word in words]

    @functools.cached_property
    def _index(self) -> dict[str, int]:
        index = {key: number for number, key in enumerate(self.keys(self.vocabulary))}
        return dict(zip(self.spelled(index), index.values(), strict=True)) | index

    def lookup(self, words: Sequence[str]) -> IntArray:
        """Return each word's id in the vocabulary, or -1."""
        keys = self.keys(self.spelled(words) if self.from_text else words)
        return np.array([self._index.get(key, -1) for key in keys], np.int32)

    def _is_short(self, word: str) -> bool:
        if self.unspaced and self.language == "ja" and self.min_length > 1:
            # A kanji is often a noun, and a few kana are an ending.
            return bool(_HIRAGANA.fullmatch(word)) or (len(word) < self.min_length and not _KANJI.match(word))
        return len(word) < self.min_length and not (self.keep_syllables and _SYLLABLE.match(word))

    def reasons(self, words: Sequence[str]) -> list[str | None]:
        """Return for each word why it is dropped whatever its frequency, or None."""
        settled: dict[str, str | None] = dict.fromkeys(self.stop_words, "stop words")
        settled |= PLACEHOLDERS | dict.fromkeys(self.keep_words)
        long_enough = max(self.min_length, 4)  # which spares most words the closer look
        return [
            settled.get(spelling, "short words" if len(word) < long_enough and self._is_short(word) else None)
            for word, spelling in zip(words, words if self.from_text else self.spelled(words), strict=True)
        ]

    def _split(self, content: Content) -> tuple[Tokens, list[BoolArray]]:
        """Return the words and placeholders, and which tokens were left by each joining of names."""
        if isinstance(content, Tokens):
            if not self.from_text:
                return content, []
            words = content.vocabulary
            spellings = zip(words, self.spelled(words), strict=True)
            return _respell(content, [word if word in self.abbreviations else low for word, low in spellings]), []
        tokens, left = split_texts(content, self.tokenizer), []
        for pairs in self.names:
            tokens, starts = join_pairs(tokens, pairs, joiner="")
            left.append(starts)
        return _without_endings(tokens, self), left

    def _spans(self, texts: Sequence[str], left: list[BoolArray]) -> IntArray:
        """Return the start and end of each token that is left after some joinings."""
        spans = word_spans(texts, self.tokenizer)
        firsts = functools.reduce(operator.getitem, left, np.arange(len(spans)))
        lasts = np.append(firsts[1:], len(spans))[: len(firsts)] - 1
        return np.c_[spans[firsts, 0], spans[lasts, 1]]

    def scan(self, texts: Sequence[str]) -> tuple[Tokens, IntArray]:
        """Return the words and placeholders before any is dropped, and where each starts and ends in its text."""
        tokens, left = self._split(texts)
        return tokens, self._spans(texts, left)

    def _trace(self, content: Content, breaks: bool) -> tuple[Tokens, Tokens, list[BoolArray]]:
        """Return the prepared tokens, those before unknown words went, and which were left by each joining."""
        tokens, left = self._split(content)
        tokens = _blank(tokens, self.reasons(tokens.vocabulary), breaks)
        for pairs in self.phrases:
            tokens, starts = join_pairs(tokens, pairs)
            left.append(starts)
        return tokens.rename(self.lookup(tokens.vocabulary), self.vocabulary), tokens, left

    def apply(self, content: Content) -> tuple[Tokens, list[Dropped]]:
        """Prepare new documents, each without regard to the others."""
        if isinstance(content, Tokens) and content.vocabulary == self.vocabulary:
            return content, []
        prepared, tokens, _ = self._trace(content, breaks=bool(self.phrases))
        counts = tally(tokens.words, len(tokens.vocabulary))
        return prepared, _dropped("unknown words", tokens.vocabulary, counts * (self.lookup(tokens.vocabulary) < 0))

    def locate(self, texts: Sequence[str]) -> list[IntArray]:
        """Return for each text where each of its prepared tokens starts and ends."""
        prepared, tokens, left = self._trace(texts, breaks=True)
        known = self.lookup(tokens.vocabulary)[tokens.words] >= 0
        return np.split(self._spans(texts, left)[known], prepared.offsets[1:-1])


def _size(stored: Any) -> int:
    return whole_number(stored, "a rule's size", 0, 2**62)


def _term(stored: Any) -> str:
    if not isinstance(stored, str) or not stored:
        raise ValueError("a word to keep is empty")
    return stored


def _pairs(stored: Any) -> Pairs:
    return [(str(first), str(second)) for first, second in stored]


RULES = Record(
    Preparation,
    vocabulary=many(str, list),
    from_text=bool,
    language=resolve_language,
    unspaced=bool,
    stop_words=many(str, list),
    min_length=_size,
    min_df=_size,
    stem=bool,
    phrases=many(_pairs, list),
    chunk=_size,
    keep_words=added(many(_term, list), []),
    token_pattern=added(optional(check_pattern), None),
    max_df=added(optional(_size), None),
    keep_syllables=added(bool, False),
    names=added(many(_pairs, list), []),
    nouns=added(many(str, list), []),
    revision=added(_size, 1),
    abbreviations=added(many(_term, list), []),
)


def _respell(tokens: Tokens, spellings: list[str]) -> Tokens:
    """Return the tokens with each word spelled anew. Words that become the same are merged."""
    words = number_words([spellings])
    return tokens.rename(words.words, words.vocabulary)


def _without_endings(tokens: Tokens, rules: Preparation) -> Tokens:
    if not rules.nouns:
        return tokens
    nouns, whole = set(rules.nouns), {*rules.stop_words, *rules.keep_words}
    return _respell(tokens, [word if word in whole else noun_of(word, nouns) for word in tokens.vocabulary])


def _blank(tokens: Tokens, reasons: Sequence[str | None], breaks: bool) -> Tokens:
    """Return the tokens with a break in place of each word that there is a reason to drop, or with no breaks at all."""
    words = [BREAK if reason else word for word, reason in zip(tokens.vocabulary, reasons, strict=True)]
    if breaks:
        return _respell(tokens, words)
    is_kept = np.fromiter(map(bool, words), bool, len(words))
    return tokens.rename(np.where(is_kept, np.cumsum(is_kept) - 1, -1), list(filter(None, words)))


def _dropped(reason: str, words: list[str], counts: IntArray) -> list[Dropped]:
    if reason in PLACEHOLDERS.values():
        return [Dropped(reason, int(counts.sum()), 0, [])] if counts.any() else []
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    order = [word for word in ranked if words[word] != BREAK]
    return (
        [Dropped(reason, int(counts[order].sum()), len(order), [words[word] for word in order[:30]])] if order else []
    )


def _word_list(words: Iterable[str], name: str, language: str) -> set[str]:
    if isinstance(words, str):
        advice = "" if name == "keep_words" else f" For a language, use {parameter('language')}."
        raise InputError(f"{parameter(name)} must be a list of words, not the string {words!r}.{advice}")
    return {term_of(str(word), language) for word in words} - {""}


def _default_min_df(n_documents: int) -> int:
    return 1 if n_documents < 30 else 2 if n_documents < 1000 else 3 if n_documents < 10_000 else 5


def _most_documents(max_df: float | None, n_documents: int) -> int | None:
    """Read `max_df` as scikit-learn does: a float up to 1 is a share of the documents, and else it is their number."""
    if max_df is None:
        return None
    most = amount(max_df, parameter("max_df"))
    is_share = most <= 1 and not isinstance(max_df, numbers.Integral)
    if not most or not (is_share or most.is_integer()):
        raise InputError(f"{parameter('max_df')} must be a share such as 0.5, or a number of documents, not {max_df}.")
    return int(most * n_documents + 1e-9) if is_share else min(int(most), 2**62)


def _first_split(content: Content, options: Options) -> tuple[Tokenizer, Tokens]:
    """Settle the language, and split the text by its rules."""
    language = resolve_language(options.language) if options.language else None
    pattern = None if options.token_pattern is None else check_pattern(options.token_pattern)
    typed = options.keep_words if isinstance(options.keep_words, str) else list(options.keep_words)

    def tokenizer_for(language: str, unspaced: bool) -> Tokenizer:
        kept = _word_list(typed, "keep_words", language)
        has_english_stop_words = language == "en" and options.stop_words is None and not isinstance(content, Tokens)
        abbreviations = [word for word in ENGLISH if has_english_stop_words and word.lower() not in kept]
        return Tokenizer(language, unspaced, tuple(sorted(kept)), pattern, tuple(abbreviations))

    if isinstance(content, Tokens):
        if pattern is not None:
            raise InputError(f"{parameter('token_pattern')} is for running text, and these words are split already.")
        return tokenizer_for(language or "en", False), content
    script = unspaced_language(content)
    tokenizer = tokenizer_for(language or script or "en", script is not None and pattern is None)
    tokens = split_texts(content, tokenizer, options.n_jobs)
    if language is None and script in (None, UNKNOWN):
        tokenizer = tokenizer_for(guess_language(tokens), tokenizer.unspaced)
        if tokenizer.language in OWN_SPELLING:
            del tokens
            tokens = split_texts(content, tokenizer, options.n_jobs)
    return tokenizer, tokens


def _first_rules(content: Content, options: Options) -> tuple[Preparation, Tokens, set[str]]:
    """Settle the rules that do not depend on words' frequencies. Also return the user's own stop words."""
    tokenizer, tokens = _first_split(content, options)
    from_text, language = not isinstance(content, Tokens), tokenizer.language
    if options.stop_words is not None:
        stop_words = _word_list(options.stop_words, "stop_words", language)
    else:
        stop_words = set(stop_words_of(language) if from_text or options.language else ())
    own = _word_list(options.extra_stop_words, "extra_stop_words", language)
    n_documents = int(np.count_nonzero(np.diff(tokens.offsets)))
    abbreviations = [word for word in tokenizer.abbreviations if word.lower() not in own]
    # The text was split before its language was known.
    if from_text and (
        unwanted := {word for word in ENGLISH if word not in abbreviations and word in tokens.vocabulary}
    ):
        tokens = _respell(tokens, [word.lower() if word in unwanted else word for word in tokens.vocabulary])

    def setting(value: int | None, name: str, for_text: int) -> int:
        if value is None:
            return for_text if from_text else 0
        return min(whole_number(value, parameter(name), 0), 2**62)

    rules = Preparation(
        vocabulary=[],
        from_text=from_text,
        language=language,
        unspaced=tokenizer.unspaced,
        stop_words=sorted(stop_words | own),
        min_length=setting(options.min_length, "min_length", 1 if tokenizer.pattern else 2),
        min_df=setting(options.min_df, "min_df", _default_min_df(n_documents)),
        stem=bool(options.stem),
        chunk=setting(options.chunk, "chunk", 0) if from_text else 0,
        keep_words=list(tokenizer.keep_words),
        token_pattern=tokenizer.pattern,
        max_df=_most_documents(options.max_df, n_documents),
        keep_syllables=from_text and options.min_length is None,
        abbreviations=abbreviations,
    )
    return rules, tokens, own


def _document_counts(tokens: Tokens) -> IntArray:
    size = len(tokens.vocabulary)
    return sum((tally(batch.matrix().indices, size) for batch in tokens.batches()), np.zeros(size, np.int64))


def _learn_words(rules: Preparation, tokens: Tokens) -> tuple[Preparation, Tokens]:
    """Learn from the corpus what the tokeniser cannot know: Chinese names, and Korean nouns."""
    if not rules.from_text or rules.token_pattern:
        return rules, tokens
    if rules.language == "zh" and rules.unspaced:
        names: list[Pairs] = []
        apart = {*rules.stop_words, *rules.keep_words}
        while len(names) < _NAME_PASSES and (pairs := find_names(tokens, apart, names)):
            names.append(pairs)
            tokens, _ = join_pairs(tokens, pairs, joiner="")
        return dataclasses.replace(rules, names=names), tokens
    if rules.language == "ko":
        nouns = find_nouns(tokens.vocabulary) | set(rules.keep_words)
        trial = _without_endings(tokens, dataclasses.replace(rules, nouns=list(nouns)))
        # A rare noun would be dropped anyway, and may be a person's name, which a model file should not hold.
        rare = set(itertools.compress(trial.vocabulary, _document_counts(trial) < rules.min_df))
        rules = dataclasses.replace(rules, nouns=sorted((nouns & set(trial.vocabulary)) - rare | set(rules.keep_words)))
        return rules, _without_endings(tokens, rules)
    return rules, tokens


def _merge_stems(rules: Preparation, tokens: Tokens) -> Tokens:
    """Count the words of one stem together, under the most frequent of them."""
    stems = number_words([rules.keys(tokens.vocabulary)])
    counts = tally(tokens.words, len(tokens.vocabulary))
    shown: dict[int, str] = {}
    for _, word, stem in sorted(zip((-counts).tolist(), tokens.vocabulary, stems.words.tolist(), strict=True)):
        shown.setdefault(stem, word)
    return tokens.rename(stems.words, [shown[stem] for stem in range(len(shown))])


def _warn_of_unmet(rules: Preparation, own: set[str], met: set[str], words: list[str]) -> None:
    """Warn of the user's words that the text lacks. `met` are its words as they were split, `words` as they are now."""
    keys = set(rules.keys(words)) if own else set()
    if unmet := sorted(word for word in own - met if rules.keys([word])[0] not in keys):
        advice = f"A hyphen splits most words, and a phrase needs {parameter('phrases', True)}."
        warnings.warn(f"These stop words are not among the text's words: {listed(unmet)}. {advice}", stacklevel=3)
    if 0 < len(rules.keep_words) <= _TYPED and (unmet := sorted(set(rules.keep_words) - set(rules.spelled(words)))):
        warnings.warn(f"These words to keep are not in the text: {listed(unmet)}.", stacklevel=3)


def _drop_by_frequency(rules: Preparation, tokens: Tokens, own: set[str]) -> tuple[Tokens, list[Dropped]]:
    """Drop the rare and the common words, and the phrases and stems of the user's `own` stop words."""
    words = tokens.vocabulary
    counts, n_documents = tally(tokens.words, len(words)), _document_counts(tokens)

    def among(chosen: set[str], spell: Callable[[list[str]], list[str]]) -> BoolArray:
        return np.array([word in chosen for word in spell(words)], bool) if chosen else np.zeros(len(words), bool)

    is_kept = among(set(rules.keep_words), rules.spelled)
    left, dropped = np.array([word != BREAK for word in words], bool), list[Dropped]()
    for reason, applies in (
        ("your stop words", among(set(rules.keys(own)), rules.keys)),
        ("rare words", n_documents < max(rules.min_df, rules.from_text)),
        ("common words", n_documents > (np.inf if rules.max_df is None else rules.max_df)),
    ):
        gone = left & applies & ~is_kept
        dropped += _dropped(reason, words, counts * gone)
        left &= ~gone
    kept = np.flatnonzero(left).tolist()
    if rules.from_text:
        kept.sort(key=words.__getitem__)
    new_ids = np.full(len(words), -1)
    new_ids[kept] = np.arange(len(kept))
    return tokens.rename(new_ids, [words[word] for word in kept]), dropped


def prepare(content: Content, options: Options) -> tuple[Preparation, Tokens, list[Dropped]]:
    """Learn the rules from training documents; return them, the tokens and what was dropped."""
    rules, tokens, own = _first_rules(content, options)
    filters = rules.stop_words, rules.min_length, rules.min_df, rules.max_df is not None, rules.stem, options.phrases
    if not (rules.from_text or any(filters)):
        return dataclasses.replace(rules, vocabulary=tokens.vocabulary), tokens, []
    rules, tokens = _learn_words(rules, tokens)
    met = set(rules.spelled(tokens.vocabulary)) if 0 < len(own) <= _TYPED else own

    counts, reasons = tally(tokens.words, len(tokens.vocabulary)), rules.reasons(tokens.vocabulary)
    places = collections.defaultdict(list)
    for place in itertools.compress(itertools.count(), reasons):
        places[reasons[place]].append(place)
    dropped = []
    for reason in "stop words", "short words", *PLACEHOLDERS.values():
        dropped += _dropped(reason, [tokens.vocabulary[place] for place in places[reason]], counts[places[reason]])
    tokens = _blank(tokens, reasons, breaks=bool(options.phrases))
    phrases = []
    for _ in range(_PHRASE_PASSES if options.phrases else 0):
        phrases.append(find_pairs(tokens, set(rules.keep_words)))
        tokens, _ = join_pairs(tokens, phrases[-1])
    if rules.stem:
        tokens = _merge_stems(rules, tokens)
    _warn_of_unmet(rules, own, met, tokens.vocabulary)
    tokens, by_frequency = _drop_by_frequency(rules, tokens, own)
    return dataclasses.replace(rules, vocabulary=tokens.vocabulary, phrases=phrases), tokens, dropped + by_frequency
