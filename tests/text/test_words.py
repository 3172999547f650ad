from pathlib import Path

import numpy as np
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from latentia import LDA, Corpus, Dataset, InputError, KMeans, load
from latentia.text import scanning, words
from latentia.text.corpus import unwrap
from latentia.text.languages import resolve_language, stop_lists
from latentia.text.markup import blank_markup
from latentia.text.spelling import normalize
from latentia.topics.training.seeds import anchors_of

HERE = Path(__file__).parent
LANGUAGES = {
    code.strip(): (nouns.split(), function_words.split())
    for line in (HERE / "languages.txt").read_text("utf-8").splitlines()
    if not line.startswith("#")
    for code, nouns, function_words in [line.split("|")]
}


def tokens(text, **options):
    return Corpus.from_texts([text], **{"language": "en"} | options).tokens(0)


@pytest.mark.parametrize(
    ("name", "vocabulary"),
    [
        ("stop_es.csv", "empleo estado poder salario senado sindicato trabajo tribunal ve"),
        ("digits.csv", "3d 401k 4g 5g antenna cytokine il-10 il-6 mast pension printer serum"),
        ("symbols.csv", "at&t budget c# c++ compiler linker patent r&d"),
        ("html.csv", "actor café cake coffee crème film plot scene"),
        ("bare_urls.csv", "coach flood goal league match rain storm wind"),
        ("turkish.csv", "ankara istanbul ırmak ışık"),
        ("marks_arabic.csv", "تاجر سوق كتاب مدرسة"),
        ("inner_marks_hebrew.csv", 'ארה"ב דו"ח חברה כסף ממשלה מנכ"ל צבא צה"ל'),
        ("linebreak.csv", "government international minister shipping"),
        ("underscore_vi.csv", "bệnh_viện giáo_viên học_sinh kinh_tế nhà_nước sinh_viên y_tế đại_học"),
        ("korean.csv", "돈 은행 집 책 학교 학생"),
    ],
)
def test_the_vocabulary_and_that_new_text_is_prepared_alike(name, vocabulary):
    corpus = unwrap(Corpus.read(HERE / "cases" / name))
    assert corpus.rules.vocabulary == vocabulary.split()
    np.testing.assert_array_equal(corpus.rules.apply(corpus.texts)[0].words, corpus.tokens.words)
    assert list(map(len, corpus.rules.locate(corpus.texts))) == corpus.lengths.tolist()


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "SARS-CoV-2, anti-IL-6-induced GPT-3.5 x-ray 5-HT", "sars-cov-2 anti il-6 induced gpt-3.5 x-ray 5-ht"),
        ("en", "(C++) F#. CD4+ S&P's Node.js .NET 401(k) 3M 1080p", "c++ f# cd4+ s&p node.js .net 401(k) 3m 1080p"),
        ("en", "1990s 21st $50k £3.5bn 1,200km 12/03/2020 10-year end.Start", "year end start"),
        ("en", "t.co/x1 bbc.co.uk Example.com/a?b www.example.es a.b@example.org sea", "sea"),
        ("en", "<p class='x'>H<sub>2</sub>O<!-- draft --><script>var a<b</script> R&amp;D", "h2o r&d"),
        ("en", "caf&amp;eacute;&nbsp;<IBM> vector<int> cost<price and>size", "café ibm vector int cost price size"),
        ("en", "gov-\r\n  ernment IL-\n6 pre-\nand post-war", "government il-6 pre post war"),
        ("en", "effi\u2010\nciency IL\u2010\n6", "efficiency il-6"),
        ("en", "ships_x000D_\nsail growth-5.5%", "ships sail growth"),
        ("en", "long-\nterm, long-term", "long term long term"),
        ("en", "<b>ships</b>\nsail", "ships sail"),
        ("en", "slow.food/drinks price.fast/cheap youtu.be/x forms.gle/x", "slow food drinks price fast cheap"),
        ("en", "TNF-α TNF-β NF-κB 5-HT2A mom&dad at&t", "tnf-α tnf-β nf-κb 5-ht2a mom dad at&t"),
        ("en", "don´t don`t O‘Brien ship´s profit¹² km²", "o'brien ship profit km2"),
        ("fr", "l'IL-6 d'AT&T l’O.N.U. jusqu'en 2020 prud'homme", "il-6 at&t o.n.u. prud'homme"),
        ("it", "dov'è quest'anno all'1% dell'Italia", "anno italia"),
        ("tr", "1990'larda A.Ş.'nin i\u0307stanbul", "a.ş. istanbul"),
        ("he", "ב-2020 ל-Google ב-ישראל וה-FBI", "google ישראל fbi"),
        ("ar", "و2020 الـ20 وGoogle كتاب", "google كتاب"),
        ("fa", "کتاب\u200c است\u200c", "کتاب"),
        ("ja", "ｺﾝﾋﾟｭｰﾀｰを使う人々", "コンピューター 使う 人々"),
        ("ko", "2020년에 100만원을 3명이 2차전지 1인가구 6.25전쟁", "2차전지 1인가구 6.25전쟁"),
        ("fr", "L'état a-t-il l’argent", "état argent"),
        ("tr", "IRMAK İzmir'den Iğdır'ın", "ırmak izmir ığdır"),
        ("he", "שָׁלוֹם שלום ג׳ירפה", "שלום שלום ג'ירפה"),
        ("fa", "كتاب کتاب ايران ایران", "کتاب کتاب ایران ایران"),
        ("ro", "şcoală școală", "școală școală"),
        ("ru", "доро́га дорога", "дорога дорога"),
        ("zh", "我们讨论C++和5G网络的问题", "讨论 c++ 5g 网络 问题"),
        ("ko", "고양이 고양이가 고양이를 국가는 국가 LG가 LG를 발표했다", "고양이 고양이 고양이 국가 국가 lg lg 발표"),
    ],
)
def test_words(language, text, expected):
    assert tokens(text, language=language) == expected.split()


PARTS = [*"abSI-'.,(é1 \n\u3000\0\x1c&+#_\u00ad", "'s", "www.", "ab", "net", "<b>", "&amp;", "-\n"]


@given(st.lists(st.lists(st.sampled_from(PARTS)).map("".join), min_size=1), st.sampled_from(["en", "tr", "fr"]))
def test_the_quick_path_and_the_spans_agree_with_the_pattern(texts, language):
    tokenizer = words.Tokenizer(language)
    found, spans = words.split_words(texts, tokenizer), words.word_spans(texts, tokenizer)
    prose = list(map(blank_markup, texts))
    assert list(map(len, prose)) == list(map(len, texts))
    scanned = [
        (text, word) for text in prose for piece in text.split() for word, _, _ in scanning.scan(piece, language, False)
    ]
    assert [found.vocabulary[word] for word in found.words] == [word for _, word in scanned]
    for (text, word), (start, end) in zip(scanned, spans, strict=True):
        if word and word not in scanning.PLACEHOLDERS and language == "en":
            assert normalize(text[start:end]) == word.removesuffix(".")


def test_numbers_and_addresses_are_counted_but_never_kept_as_examples():
    corpus = Corpus.from_texts(["ships 555-0100 1,200 someone@example.org 😀"])
    assert "Dropped 80.0% of the tokens: numbers 40.0%, addresses 20.0%, emoji 20.0%." in corpus.summary()
    assert [entry.examples for entry in unwrap(corpus).dropped] == [[], [], []]


@pytest.mark.parametrize("emoji", ["👍🏽", "🇧🇷", "👨\u200d👩\u200d👧"])
def test_an_emoji_of_several_parts_counts_once(emoji):
    assert "emoji 50.0%" in Corpus.from_texts([f"ships{emoji}"]).summary()


def test_every_stemmer_has_a_stop_list_and_every_list_has_a_test():
    stemmed = {resolve_language(name) for name in Stemmer.algorithms() if "porter" not in name}
    assert stemmed | {"zh", "ja", "ko", "th"} <= stop_lists().keys() == LANGUAGES.keys()
    for language in stemmed:
        assert tokens(LANGUAGES[language][0][0], language=language, stem=True)


@pytest.mark.parametrize("language", LANGUAGES)
def test_subject_nouns_survive_and_function_words_go(language):
    nouns, function_words = LANGUAGES[language]
    assert (len(set(nouns)), len(set(function_words))) == (30, 20)
    expected = [normalize(noun, language) for noun in nouns]
    assert tokens(" ".join(nouns + function_words), language=language) == expected
    assert Corpus.from_tokens([function_words], language=language).n_tokens == 0  # by the list, not for their length


@pytest.mark.parametrize("language", sorted(LANGUAGES.keys() - {"hr"}))  # which shares these words with Serbian
def test_the_language_is_recognised(language):
    nouns, function_words = LANGUAGES[language]
    assert unwrap(Corpus.from_texts([" ".join(nouns + function_words)])).rules.language == language


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ar", "يمكن يجب تم وأنه"),
        ("de", "ab außerhalb falls mussten"),
        ("es", "debe pudo ahora casi"),
        ("fr", "toutefois malgré pourrait pu"),
        ("hi", "लिये करें गये कई"),
        ("pt", "deve apenas além houve"),
        ("ru", "должен могут других т.е."),
    ],
)
def test_modal_verbs_and_inflected_function_words_go_too(language, text):
    assert tokens(text, language=language) == []


def test_a_language_without_a_list_loses_no_word_and_says_so():
    text = "ang mga bata at guro ay nasa paaralan ngayon kahit may bagyo sa bayan nila habang umuulan nang malakas "
    named = Corpus.from_texts([text], language="Tagalog")
    assert named.n_tokens == len(text.split())
    assert "no stop list for Tagalog" in named.summary()
    unnamed = Corpus.from_texts([(text + "kaya hindi sila makauwi agad dahil baha pa rin daw doon ") * 20])
    assert {"at", "may"} <= set(unnamed.vocabulary)
    assert "language is not known" in unnamed.summary()


def test_english_with_some_chinese_in_it_is_english():
    corpus = Corpus.from_texts(["The people of the city say that it is 我们研究经济问题 in the papers"])
    assert {"city", "经济"} <= set(corpus.vocabulary)
    assert "the" not in corpus.vocabulary


def test_single_chinese_characters_stay_and_frequent_runs_of_them_are_joined():
    texts = [f"奥巴马{verb}{thing}的问题" for verb in ("讨论", "研究", "解决") for thing in ("水", "税", "钱")]
    corpus = Corpus.from_texts(texts)
    assert corpus.tokens(0) == ["奥巴马", "讨论", "水", "问题"]
    assert unwrap(corpus).rules.locate(["我们讨论奥巴马"])[0].tolist() == [[2, 4], [4, 7]]
    assert "水" not in Corpus.from_texts(texts, min_length=2).vocabulary


def test_words_to_keep_survive_every_rule():
    texts = ["The State of the\nUnion's A/B tests, IT and R. Ships running", "ships runs", "ships runs"]
    keep = ["state of the union", "A/B", "IT", "R", "running", "ships"]
    corpus = Corpus.from_texts(texts, keep_words=keep, min_df=2, max_df=2, stem=True, phrases=True)
    assert corpus.tokens(0) == ["state_of_the_union", "a/b", "it", "r", "ships", "running"]
    spans = unwrap(corpus).rules.locate(texts[:1])[0]
    assert [texts[0][start:end] for start, end in spans[:2]] == ["State of the\nUnion's", "A/B"]
    assert tokens("我们研究机器学习的方法", language="zh", keep_words=["机器学习"]) == ["研究", "机器学习", "方法"]
    with pytest.warns(UserWarning, match="not in the text: 'whale'"):
        tokens("ships", keep_words=["whale"])


@pytest.mark.parametrize(
    ("language", "term", "text"),
    [
        ("fr", "crème brûlée", "cr&egrave;me bru\u0302le\u0301e"),
        ("en", "prime minister", "prime min-\nister"),
        ("ar", "الأمم المتحدة", "الْأُمَم الْمُتَّحِدَة"),
        ("fa", "بانک مرکزی", "بانك مركزي"),
    ],
)
def test_a_phrase_to_keep_is_found_in_any_spelling(language, term, text):
    assert tokens(text, language=language, keep_words=[term]) == [term.replace(" ", "_")]


def test_a_token_pattern_decides_the_words():
    text = "The #MeToo of 2017, well-known x New York"
    corpus = Corpus.from_texts([text], token_pattern=r"#\w+|\d+|\bx\b|The", keep_words=["new york"])
    assert corpus.tokens(0) == ["#metoo", "2017", "x", "new_york"]
    assert "does not match 28.6%" in corpus.summary()
    assert [text[start:end] for start, end in unwrap(corpus).rules.locate([text])[0]] == [
        "#MeToo",
        "2017",
        "x",
        "New York",
    ]
    assert tokens("ship/NN sails/VB", token_pattern=r"(\w+)/NN") == ["ship"]
    for pattern, message in (
        ("(", "not a regular expression"),
        ("(a)(b)", "2 groups"),
        ("a{99999999}", "repeats too much"),
    ):
        with pytest.raises(InputError, match=message):
            tokens(text, token_pattern=pattern)


@pytest.mark.parametrize("max_df", [0.5, 2, 2.0])
def test_words_in_too_many_documents_go(max_df):
    corpus = Corpus.from_texts(["sea ship", "sea ship", "sea barn", "hay"], max_df=max_df)
    assert corpus.vocabulary == ["barn", "hay", "ship"]
    assert "words in more than 2 documents 42.9%" in corpus.summary()


def test_seed_words_take_stars_and_phrases():
    texts = ["tax taxes taxes syntax interest rate rate rate", "Bank of England, well-being"]

    def seeded(seeds, **options):
        corpus = unwrap(Corpus.from_texts(texts, **options))
        return {corpus.rules.vocabulary[word]: count for word, _, count in anchors_of([seeds], corpus, 2)}

    assert seeded(["Tax*"]) == {"tax": 1, "taxes": 2}
    assert seeded(["interest rat*", "bank of England"]) == {"interest": 1, "rate": 1, "bank": 1, "england": 1}
    assert seeded(["bank of England"], keep_words=["Bank of England"]) == {"bank_of_england": 1}
    with pytest.raises(InputError, match="No seed word"):
        seeded(["zebra*", "interest zebra"])


@pytest.mark.parametrize("family", ["topics", "mixture", "cluster"])
def test_the_flags_reach_every_family_and_its_saved_model(latentia, family):
    Path("a.csv").write_text("text\n" + "State of the Union 2017 memo tax\nA/B trial 1999 memo code\n" * 10)
    flags = "--keep-words", "state of the union,A/B", "--token-pattern", r"\w+", "--max-df", 0.9
    assert latentia(family, "fit", "a.csv", "-k", 2, *flags, "-o", "out").status == 0
    table = Path("out/top_words.csv").read_text()
    assert [word in table for word in ("state_of_the_union", "a/b", "2017", "memo")] == [True, True, True, False]
    applied = latentia("apply", "out", "a.csv")
    assert "does not know 22.2%" in applied.out + applied.err


def test_a_dataset_takes_the_same_keywords(tmp_path):
    (tmp_path / "a.csv").write_text("text\n" + "State of the Union memo tax\nships sail memo today\n" * 10)
    data = Dataset.read(tmp_path / "a.csv", text_column="text", keep_words=["state of the union"], max_df=0.9)
    KMeans(2, random_state=0).fit(data).save(tmp_path / "a.latentia")
    first, second = load(tmp_path / "a.latentia").predict(["the state of the union", "ships"])
    assert first != second


def test_an_earlier_corpus_is_still_quoted_though_its_text_now_splits_otherwise(latentia):
    assert (
        latentia(
            "topics", "fit", HERE / "cases" / "digits-format-1.corpus", "-k", 2, "--iterations", 20, "-o", "out"
        ).status
        == 0
    )
    assert "<mark>serum</mark>" in Path("out/report.html").read_text("utf-8")
    assert latentia("topics", "report", "out", "--data", HERE / "cases" / "digits.csv", "-o", "again").status == 0
    assert "are not the 40" in latentia("topics", "report", "out", "--data", HERE / "cases" / "html.csv").err


ABBREVIATED = "The WHO told us who runs IT in the US-led team, and it worked. The US's GDP rose."


def test_abbreviations_in_capitals_are_not_stop_words():
    corpus = Corpus.from_texts([ABBREVIATED, "BANK SAYS IT WILL HELP US\nsoon", "IT'S late", "IT"])
    assert corpus.tokens(0) == ["WHO", "runs", "IT", "US", "led", "team", "worked", "US", "gdp", "rose"]
    assert [corpus.tokens(row) for row in (1, 2, 3)] == [["bank", "help"], ["late"], ["IT"]]


@pytest.mark.parametrize("options", [{}, {"stem": True}, {"phrases": True}])
def test_a_saved_model_finds_its_abbreviations_again(tmp_path, options):
    corpus = Corpus.from_texts([ABBREVIATED, "ships sail"] * 5, **options)
    LDA(2, max_iter=1, random_state=0).fit(corpus).save(tmp_path / "model")
    rules = load(tmp_path / "model")._fitted.outline.rules
    again = rules.apply([ABBREVIATED, "tell us who it is"])[0]
    assert [again.vocabulary[word] for word in again.words] == corpus.tokens(0)
    assert len(rules.locate([ABBREVIATED])[0]) == len(corpus.tokens(0))


def test_the_users_own_lists_decide_about_abbreviations():
    assert Corpus.from_texts(["the US and WHO agree"], extra_stop_words=["US"]).tokens(0) == ["WHO", "agree"]
    assert Corpus.from_texts(["the US helps us"], stop_words=[]).tokens(0) == ["the", "us", "helps", "us"]
    german = "Die WHO und der Rat sind nicht mit dem Plan zufrieden, weil er auch für uns zu teuer ist"
    assert Corpus.from_texts([german]).tokens(0)[0] == "who"
