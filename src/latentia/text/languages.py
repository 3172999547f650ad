"""Stop words and stemmers by language, and telling which language a text is in."""

from collections.abc import Callable

import numpy as np
import Stemmer
import stopwordsiso

from latentia.core.arrays import tally
from latentia.core.errors import InputError, nearest
from latentia.core.parameters import parameter
from latentia.text.tokens import Tokens
from latentia.text.words import BREAK, normalize

# Function words only. The long lists in circulation also drop "computer", "research" and "system".
ENGLISH = frozenset(
    """
    a an the this that these those each every either neither some any no none all both few many much more most
    less least several such other others another same own enough
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her
    hers herself it its itself they them their theirs themselves one ones oneself
    who whom whose which what whatever whichever whoever when whenever where wherever why how however whether
    anybody anyone anything anywhere anyway everybody everyone everything everywhere nobody nothing nowhere
    somebody someone something somewhere somehow sometimes somewhat
    am is are was were be been being have has had having do does did doing done
    can cannot could may might must shall should will would ought
    i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he'd he'll she'd she'll it'd it'll
    they're they've they'd they'll that'll who'd who've isn't aren't wasn't weren't haven't hasn't hadn't
    don't doesn't didn't can't couldn't mustn't shan't shouldn't won't wouldn't ain't
    could've should've would've
    about above across after against along alongside amid among amongst around as at before behind below beneath
    beside besides between beyond by despite down during except for from in inside into like near of off on onto
    out outside over per since than through throughout till to toward towards under unless unlike until up upon
    versus via vs with within without
    and but or nor so yet because although though while whilst whereas if then else also thus hence therefore
    moreover furthermore nevertheless nonetheless otherwise instead meanwhile accordingly
    not only just very too quite rather really almost already always never ever often usually again once still
    even here there now soon perhaps maybe indeed well yes together further
    hereby herein hereafter heretofore herewith thereby therein thereof thereafter thereto thereon whereby wherein
    two three four five six seven eight nine ten
    get gets got getting go goes going gone went come comes came make makes made making take takes took taken
    let put say says said saying tell tells told become becomes became seem seems seemed
    mr mrs ms dr etc e.g. i.e.
    """.split()  # noqa: SIM905
)

_NAMES = dict(
    pair.split(":")
    for pair in """
    ar:Arabic bg:Bulgarian bn:Bengali ca:Catalan cs:Czech da:Danish de:German el:Greek en:English es:Spanish
    et:Estonian eu:Basque fa:Persian fi:Finnish fr:French ga:Irish he:Hebrew hi:Hindi hr:Croatian hu:Hungarian
    hy:Armenian id:Indonesian it:Italian ja:Japanese ko:Korean la:Latin lt:Lithuanian lv:Latvian nl:Dutch
    no:Norwegian pl:Polish pt:Portuguese ro:Romanian ru:Russian sk:Slovak sl:Slovenian sv:Swedish sw:Swahili
    th:Thai tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese zh:Chinese
    """.split()  # noqa: SIM905
)
_LEAST_STOP_WORDS = 8  # different ones; "word" and "die" alone do not make a text Dutch


def language_name(code: str) -> str:
    """Return a language's English name, or its code."""
    return _NAMES.get(code, code)


def resolve_language(language: str) -> str:
    """Return the ISO 639-1 code for "de", "de-DE" or "German"."""
    codes = {name.lower(): code for code, name in _NAMES.items()} | {code: code for code in stopwordsiso.langs()}
    wanted = str(language).strip().lower().replace("_", "-").partition("-")[0]
    if wanted not in codes:
        raise InputError(
            f"{parameter('language')} {language!r} is unknown.{nearest(wanted, codes)} "
            f"The languages with stop words are {', '.join(sorted(stopwordsiso.langs()))}."
        )
    return codes[wanted]


def stop_words_of(language: str) -> frozenset[str]:
    """Return the usual stop words of a language."""
    return ENGLISH if language == "en" else frozenset(map(normalize, stopwordsiso.stopwords(language)))


def guess_language(tokens: Tokens) -> str:
    """Return "en", unless another language's stop words make up far more of the text."""
    counts = tally(tokens.words, len(tokens.vocabulary))
    common = {tokens.vocabulary[word]: int(counts[word]) for word in np.argsort(-counts)[:300]}
    total = int(counts.sum()) - common.pop(BREAK, 0)

    def coverage(language: str) -> int:
        # Single letters are in most lists, and in text that is in no language at all.
        found = [common[word] for word in stop_words_of(language) & common.keys() if len(word) > 1]
        return sum(found) if len(found) >= _LEAST_STOP_WORDS or language == "en" else 0

    english = coverage("en")
    if english >= 0.25 * total:
        return "en"
    best = max(_NAMES, key=coverage)
    return best if coverage(best) > max(0.15 * total, 2 * english) else "en"


def stemmer_of(language: str) -> Callable[[str], str]:
    """Return the Snowball stemmer of a language."""
    try:
        return Stemmer.Stemmer(language).stemWord
    except KeyError:
        raise InputError(f"There is no stemmer for {language_name(language)}. Leave out {parameter('stem')}.") from None
