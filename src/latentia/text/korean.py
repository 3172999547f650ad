"""Taking particles and light verbs off Korean nouns, by the evidence of the corpus itself.

Many nouns end in a syllable that is also a particle (고양이, 국가, 회의). So an ending comes off only if it suits the
syllable before it, and leaves a stem that is known as a noun. A stem is known when the corpus has it in two
forms, or with an ending that no noun has.
"""

import collections
from collections.abc import Collection, Iterable, Iterator

_AFTER_CONSONANT = (
    "이 은 을 과 으로 으로는 으로도 으로서 으로써 으로부터 과는 과의 으로의 이나 이란 이라는 이라고 이며 이었다 이랑"
)
_AFTER_VOWEL = "가 는 를 와 와는 와의 나 란 라는 라고 였다 랑"
_AFTER_VOWEL_OR_L = "로 로는 로도 로서 로써 로부터 로의"
_AFTER_ANY = """
    의 에 도 만 에서 에게 에는 에도 에서는 에서도 에서의 에게는 에게도 에게서 께서 한테 까지 까지는 부터
    부터는 보다 보다는 처럼 마다 조차 마저 만을 만이 만의 만큼 이다 입니다 들 들이 들은 들을 들의 들과 들도
    들에 들에게 들로 하다 한다 했다 하였다 하는 하고 하며 하여 해 해서 해야 했고 했던 했으며 했지만 한 할
    하기 하게 하지 하면 합니다 했습니다 해요 했어요 되다 된다 됐다 되었다 되는 되고 되며 되어 돼 된 될 됩니다
"""
_FORMS = {
    **dict.fromkeys(_AFTER_CONSONANT.split(), "consonant"),
    **dict.fromkeys(_AFTER_VOWEL.split(), "vowel"),
    **dict.fromkeys(_AFTER_VOWEL_OR_L.split(), "vowel or l"),
    **dict.fromkeys(_AFTER_ANY.split(), "any"),
}
_LONGEST = max(map(len, _FORMS))
_SURE = {"를", "에", "에서", "에게", "에는", "에서는", "에서도", "으로", "까지", "부터", "처럼"}  # no noun ends so
_SURE_IF_LONG = {"은", "는", "을", "와", "들이", "들은", "들을", "했다", "한다", "하는", "됐다"}  # but 마을
_N_FINALS, _FINAL_L = 28, 8  # a syllable's code is 0xAC00 + 28 × (its start and vowel) + its final consonant


def _suits(stem: str, ending: str) -> bool:
    if not "가" <= stem[-1] <= "힣":  # a Latin name, whose sound is not known
        return True
    final = (ord(stem[-1]) - ord("가")) % _N_FINALS
    return {"consonant": final != 0, "vowel": final == 0, "vowel or l": final in (0, _FINAL_L), "any": True}[
        _FORMS[ending]
    ]


def _partings(word: str) -> Iterator[tuple[str, str]]:
    """Yield each way to part a word into a stem and an ending, the longest ending first."""
    for length in range(min(_LONGEST, len(word) - 1), 0, -1):
        stem, ending = word[:-length], word[-length:]
        if ending in _FORMS and _suits(stem, ending):
            yield stem, ending


def find_nouns(words: Iterable[str]) -> set[str]:
    """Return the stems that the words show to be nouns."""
    words = set(words)
    endings = collections.defaultdict(set)
    for word in words:
        for stem, ending in _partings(word):
            endings[stem].add(ending)
    nouns = set[str]()
    for stem in sorted(endings, key=len):
        own = endings[stem]
        is_sure = bool(own & _SURE) or (len(stem) > 1 and bool(own & _SURE_IF_LONG))
        is_attested = len(own) + (stem in words) >= (2 if len(stem) > 1 else 3)
        # 학교에 is no noun for all that 학교에는 and 학교에도 occur, since the noun 학교 explains them.
        is_inflected = all(
            any(shorter in nouns and len(shorter) < len(stem) for shorter, _ in _partings(stem + ending))
            for ending in own
        )
        if (is_sure or is_attested) and not is_inflected:
            nouns.add(stem)
    return nouns


def noun_of(word: str, nouns: Collection[str]) -> str:
    """Return a word without its ending, if that leaves one of the nouns."""
    if word in nouns:
        return word
    stems = [stem for stem, _ in _partings(word) if stem in nouns]
    return stems[-1] if stems else word
