import gzip
import io
import os
import re
import shutil
import time
import zipfile
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from latentia import Corpus, InputError
from latentia.core.isolation import Crashed, IsolatedPool, TimedOut
from latentia.text import files
from latentia.text.formats.mail import read_mail
from latentia.text.formats.pdf import read_pdf
from latentia.text.formats.web import read_html, read_markdown
from latentia.text.formats.word import read_word
from tests.text.made import WRITERS, agreement, as_pdf, as_word, mail_of, pdf_of, write_folder

CASES = Path(__file__).parent / "cases"


def fill(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def documents(corpus):
    return {name: " ".join(corpus.tokens(row)) for row, name in enumerate(corpus.metadata["id"])}


def test_the_same_articles_give_the_same_words_in_every_format(data, tmp_path):
    texts = pd.read_json(data / "bbc.jsonl.gz", lines=True)["text"][::55].tolist()
    plain = Corpus.from_texts(texts)
    for suffix in WRITERS:
        assert agreement(plain, Corpus.read(write_folder(tmp_path / suffix[1:], texts, suffix))) >= 0.98, suffix


def test_a_folder_its_zip_and_its_named_files_agree(tmp_path):
    contents = {f"a{suffix}": write("Café ships sail") for suffix, write in WRITERS.items()}
    contents |= {"a.pdf": pdf_of([["Café ships sail"]]), "inner/a.md": "# Café\n\n*ships* sail"}
    folder = fill(tmp_path / "in", contents)
    expected = dict.fromkeys(sorted(contents), "café ships sail")
    packed = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "in")
    assert documents(Corpus.read(folder)) == documents(Corpus.read(packed, n_jobs=1)) == expected
    assert "encoding" not in Corpus.read(folder).summary()
    assert list(documents(Corpus.read([folder / name for name in contents])).values()) == list(expected.values())


def test_a_pdf_loses_its_running_lines_and_rejoins_its_words(tmp_path):
    pages = [["Ships need a gov-"], ["ernment harbour and inter-", "national ropes"], ["Cattle graze"]]
    assert read_pdf(pdf_of(pages, "Annual Report 2024", "Draft, page {} of 3")).text.split("\n") == [
        line for page in pages for line in page
    ]
    fill(tmp_path, {"a.pdf": pdf_of(pages, footer="- {} -")})
    assert Corpus.read(tmp_path).tokens(0)[2:5] == ["government", "harbour", "international"]
    fill(tmp_path, {f"{word}.pdf": as_pdf(word) for word in ("barn", "drum", "mast")})
    assert list(documents(Corpus.read(tmp_path)).values())[1:] == ["barn", "drum", "mast"]


def test_word_has_its_tables_and_insertions_and_not_its_deletions():
    document, file = docx.Document(), io.BytesIO()
    document.add_table(1, 2).rows[0].cells[1].text = "cell"
    paragraph = document.add_paragraph("kept ")
    paragraph.add_run("hidden").font.hidden = True
    for change, text in (("ins", "t"), ("del", "delText")):
        paragraph._p.append(
            parse_xml(f"<w:{change} {nsdecls('w')}><w:r><w:{text}>{change}</w:{text}></w:r></w:{change}>")
        )
    document.save(file)
    assert read_word(file.getvalue()).text.split() == ["cell", "kept", "ins"]


def test_word_has_its_greek_symbols_and_neither_prompts_nor_contents_in_any_language():
    document, file = docx.Document(), io.BytesIO()
    run = "<w:t>TNF-</w:t><w:sym w:font='Symbol' w:char='F061'/><w:ptab/><w:t>rose</w:t>"
    parts = [f"<w:r {nsdecls('w')}>{run}</w:r>"]
    for mark in "<w:showingPlcHdr/>", "<w:docPartObj><w:docPartGallery w:val='Table of Contents'/></w:docPartObj>":
        content = "<w:sdtContent><w:r><w:t>furniture</w:t></w:r></w:sdtContent>"
        parts.append(f"<w:sdt {nsdecls('w')}><w:sdtPr>{mark}</w:sdtPr>{content}</w:sdt>")
    document.add_paragraph()._p.extend(map(parse_xml, parts))
    document.save(file)
    assert read_word(file.getvalue()).text.split() == ["TNF-α", "rose"]


def test_html_and_markdown_give_only_their_prose():
    page = (
        "<header>Site</header><article><header><h1>Title</h1></header><ul><li>one<li>t<b>w</b>o</ul>"
        "<p hidden>no<p>three<br>four<pre><code>x = 1</code></pre></article><aside>Advert</aside>"
    )
    assert read_html(page).text.split() == ["Title", "one", "two", "three", "four"]
    assert Corpus.read(CASES / "front_matter.md").tokens(0) == ["see", "harbour", "sail", "lighthouse"]
    assert read_markdown("---\nShips sail\n\n---\n\n    Barns stand").text.split() == [
        "Ships",
        "sail",
        "Barns",
        "stand",
    ]


@pytest.mark.parametrize(
    "page",
    [
        "<div class='navbar top'>Home</div><p>Ships sail</p><div id=footer>Legal</div>",
        "<div class=navigation>Ships sail</div>",
        "<div aria-hidden=true><i aria-hidden=true>search</i>Ships sail</div><div role=dialog>Cookies</div>",
        "<h3><button>Ships</button></h3><div hidden=until-found>sail</div><button>Send</button>",
        "Ships sail<div class=highlight><pre>import os</pre></div>",
    ],
)
def test_a_page_keeps_its_prose_and_loses_its_furniture(page):
    assert read_html(page).text.split() == ["Ships", "sail"]


@pytest.mark.parametrize("tag", ["script", "style", "title", "textarea", "select", "object", "template"])
def test_a_tag_that_markdown_only_mentions_hides_nothing(tag):
    text = read_markdown(f"Use <{tag}> or vector<int> <!-- draft -->c<b>a</b>refully\n\nShips sail").text
    assert text.split() == ["Use", f"<{tag}>", "or", "vector<int>", "carefully", "Ships", "sail"]


def test_a_raised_number_is_no_part_of_a_word():
    document, file = docx.Document(), io.BytesIO()
    paragraph = document.add_paragraph()
    for word, raised in ("growth", "1,2"), (" Ca", "2+"):
        paragraph.add_run(word)
        paragraph.add_run(raised).font.superscript = True
    document.save(file)
    page = "growth<sup>1,2</sup> Ca<sup>2+</sup>"
    for text in read_word(file.getvalue()).text, read_html(page).text, page:
        assert Corpus.from_texts([text]).tokens(0) == ["growth", "ca2+"]


def test_mail_is_its_subject_and_its_decoded_body():
    corpus = Corpus.read(CASES / "mail", language="en")
    expected = "gebühren die kündigung für müller über die gebühren quarterly shipment turbines delayed "
    assert set(documents(corpus).values()) == {expected + "international transportation infrastructure collapsed"}
    assert corpus.metadata.iloc[0].tolist() == ["att.eml", "2024-01-01 10:00:00", "a@example.org"]


@pytest.mark.parametrize(
    ("subject", "body", "content"),
    [
        ("Re: Ships", "On Mon, 1 Jan 2024, Someone <\ns@example.org> wrote:\n\n> old\n>> older\n\nCafé news", {}),
        ("AW: Re: Ships", "Café\n\nAm 1.1.2024 schrieb Jemand:\n> alt\nnews\n-- \nSender\nCompany", {}),
        ("RE: Ships", "Café news\n\n-----Original Message-----\nFrom: Someone\nSent: Monday\nTo: Me\n\nold", {}),
        ("RE: Ships", "Café news\n\nFrom: Someone\nSent: Monday\nSubject: Ships\n\nold", {"charset": "iso-8859-1"}),
        ("Fwd: Ships", "Café\n\n---------- Forwarded message ---------\nFrom: A\nDate: B\nTo: C\n\nnews", {}),
        ("Re: Ships", "Café news\n\nOn Mon, 1 Jan 2024, Someone <\ns1@example.org> wrote:\n\n> old", {}),
        ("[list] RE : Ships", "Café news\n\nDe\xa0: A\nEnvoyé\xa0: lundi\nÀ\xa0: B\n\nold", {}),
        ("YNT: Ships", "Café news\n\nKimden: A\nGönderildi: B\nKime: C\n\nold", {}),
        ("회신: Ships", "Café news\n\n보낸 사람: A\n보낸 날짜: B\n받는 사람: C\n\nold", {}),
        ("Ships", "Café news\n\nFrom: a@example.org\nDate: B\nTo: C\n\nold", {}),
        ("[list] ENC: Ships", "Café\n\nDe: A\nEnviada em: B\nPara: C\n\nnews", {}),
        ("Fwd: Ships", "Café\n\nBegin forwarded message:\n\n> From: A\n> Date: B\n> To: C\n>\n> news\n>> old", {}),
        ("Fwd: Ships", "<p>Café</p><blockquote type=cite>news</blockquote>", {"subtype": "html"}),
        ("Re: Ships", "<p>Café news<p>On Monday, A wrote:<blockquote>old</blockquote>", {"subtype": "html"}),
        ("Re: Ships", "<p>Caf&eacute;<br>news</p><blockquote>old</blockquote>", {"subtype": "html"}),
        ("Re: Ships", "<p>Café news<hr><b>From:</b> A<br><b>Sent:</b> B<br><b>To:</b> C<p>old", {"subtype": "html"}),
    ],
)
def test_quoted_mail_is_left_out(subject, body, content):
    assert read_mail(mail_of(subject, body, **content).as_bytes(), Path(), None).text.split() == [
        "Ships",
        "Café",
        "news",
    ]


@pytest.mark.parametrize(
    "body",
    ["Your trip\nFrom: London\nTo: Paris\nDate: 5 May\n\nBring a passport", "Results\n>50% of patients\nimproved"],
)
def test_what_only_looks_like_quoted_mail_stays(body):
    assert read_mail(mail_of("Ships", body).as_bytes(), Path(), None).text == f"Ships\n\n{body}"


def test_a_subject_in_the_encoding_of_the_body():
    data = "From: a@example.org\nSubject: Бюджет\nContent-Type: text/plain; charset=koi8-r\n\nналоги".encode("koi8-r")
    assert read_mail(data, Path(), None).text.split() == ["Бюджет", "налоги"]


@pytest.mark.parametrize("ending", [b"\r\n", b"\r", b"  \n"])
@pytest.mark.parametrize("name", ["mail/qp.eml", "mail/b64.eml", "front_matter.md"])
def test_the_ends_of_lines_do_not_matter(name, ending):
    def read(data):
        return (read_mail(data, Path(), None) if name.endswith("eml") else read_markdown(data.decode())).text.split()

    data = (CASES / name).read_bytes()
    assert read(data.replace(b"\n", ending)) == read(data)


@pytest.mark.parametrize("charset", ["us-ascii", "x-nonsense", "utf-8"])
def test_mail_that_does_not_know_its_charset(charset):
    data = f"From: a@example.org\nContent-Type: text/plain; charset={charset}\n\ncafé crème".encode()
    assert read_mail(data, Path(), None).text == "café crème"


def test_a_mailbox_and_mail_without_an_extension(tmp_path):
    messages = [mail_of("Ships", "sail").as_bytes(), mail_of("Barns", "stand\n>From hills").as_bytes()]
    box = b"".join(b"From sender@example.org Mon Jan  1 10:00:00 2024\n%s\n" % message for message in messages)
    fill(tmp_path, {"Inbox": box, "old.mbox.gz": gzip.compress(box), "1.": messages[0]})
    assert documents(Corpus.read(tmp_path)) == {
        "1.": "ships sail",
        **dict.fromkeys(["Inbox#1", "old.mbox.gz#1"], "ships sail"),
        **dict.fromkeys(["Inbox#2", "old.mbox.gz#2"], "barns stand hills"),
    }
    assert len(Corpus.read(tmp_path / "Inbox")) == 2


def test_each_file_that_gives_nothing_is_named_and_stops_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 100_000)
    key = b"<%s>" % (b"00" * 32)
    locked = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%s/U%s>>/ID[%s%s]" % (key, key, key, key)
    contents = {
        "good.pdf": pdf_of([["ships sail"], None]),
        "scan.pdf": pdf_of([None]),
        "locked.pdf": pdf_of([["secret"]], trailer=locked),
        "cut.pdf": b"%PDF-1.4\n1 0",
        "cut.docx": as_word("barn")[:999],
        "huge.html": "word " * 30_000,
        "mixed.txt": "café\n".encode() + "café\n".encode("cp1252"),
        "z.txt": "Düsseldorf Köln Straße".encode("cp1252"),
    }
    corpus = Corpus.read(fill(tmp_path, contents))
    assert documents(corpus) == {"good.pdf": "ships sail", "z.txt": "düsseldorf köln straße"}
    for said in (
        "2 files as damaged: 'cut.docx', 'cut.pdf'",
        "1 file as encrypted: 'locked.pdf'",
        "1 file as scanned.*'scan.pdf'",
        "1 file as too large: 'huge.html'",
        "1 scanned page of 'good.pdf'",
        "\nmixed.txt, line 2",
        "encoding of 'z.txt' is taken to be .*'Düsseldorf'",
    ):
        assert re.search(said, corpus.summary()), said


def test_a_call_that_hangs_or_crashes_costs_only_its_own_result():
    with IsolatedPool(1, seconds=0.5) as pool:
        calls = (re.match, "(a+)+b", "a" * 99), (abs, -1), (os.abort,), (abs, -2)  # the first holds the GIL
        hung, first, crashed, second = (pool.submit(*call) for call in calls)
        assert (first.result(), second.result()) == (1, 2)
        assert (type(hung.exception()), type(crashed.exception())) == (TimedOut, Crashed)


def test_leaving_the_pool_ends_a_running_call():
    with IsolatedPool(1, seconds=600) as pool:
        pool.submit(abs, 0).result()
        sleeping = pool.submit(time.sleep, 600)
    assert sleeping.done()


def test_a_slow_file_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_SECONDS", 0.001)
    corpus = Corpus.read(fill(tmp_path, {"a.md": "*word* " * 50_000, "b.txt": "ships"}))
    assert documents(corpus) == {"b.txt": "ships"}
    assert "1 file as taking over 0.001 seconds to read: 'a.md'" in corpus.summary()


def test_a_zip_is_never_unpacked_and_a_bomb_is_refused(tmp_path):
    (folder := tmp_path / "deep").mkdir()
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        for name in "../up.txt", "/root.txt", "in\\ner.txt", "__MACOSX/._a.txt":
            bundle.writestr(name, "ships")
    assert list(documents(Corpus.read(folder / "a.zip"))) == ["../up.txt", "in/ner.txt", "root.txt"]
    assert [path.name for path in tmp_path.rglob("*")] == ["deep", "a.zip"]
    with zipfile.ZipFile(folder / "a.zip", "a", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("bomb.txt", b"a" * (20 << 20))
    with pytest.raises(InputError, match="500 times"):
        Corpus.read(folder / "a.zip")


def test_pages_and_mallet_files_written_from_python_are_not_documents(tmp_path, themed_model):
    themed_model.report(tmp_path / "page.html")
    themed_model.to_mallet(tmp_path)
    assert documents(Corpus.read(fill(tmp_path, {"a.txt": "ships"}))) == {"a.txt": "ships"}


@pytest.mark.parametrize("names", [("B.TXT", "old/a.txt"), ("b", "a"), ("C:\\in\\b.txt", "./in/old/a.txt")])
def test_metadata_is_joined_by_file_name(tmp_path, names):
    table = "party,File\nleft,{}\nright,{}\nnone,gone.txt\n".format(*names)
    fill(tmp_path, {"in/old/a.txt": "ships", "in/b.txt": "barns", "in/c.txt": "drums", "about.csv": table})
    for given in tmp_path / "about.csv", pd.read_csv(tmp_path / "about.csv"):
        corpus = Corpus.read(tmp_path / "in", metadata=given, ignore=["folder"])
        assert corpus.metadata.to_dict("list") == {
            "id": ["b.txt", "c.txt", "old/a.txt"],
            "party": ["left", None, "right"],
        }
        assert "no row for 1 document: 'c.txt'.\nNo document was found for 1 row" in corpus.summary()


@pytest.mark.parametrize(("names", "message"), [(["x", "y"], "no column holds"), (["a.txt"] * 2, "more than one row")])
def test_metadata_that_does_not_fit_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        Corpus.read(fill(tmp_path, {"a.txt": "ships"}), metadata=pd.DataFrame({"file": names, "year": [1, 2]}))


@pytest.mark.parametrize("family", ["topics", "mixture", "cluster"])
def test_every_family_takes_a_zip_of_mail_and_its_model_names_no_sender(latentia, family):
    with zipfile.ZipFile("mail.zip", "w") as bundle:
        for number in range(12):
            bundle.writestr(f"{number}.eml", mail_of("memo", ["ships sail", "barns stand"][number % 2]).as_bytes())
    Path("about.csv").write_text("file,desk\n" + "".join(f"{number}.eml,desk{number % 2}\n" for number in range(12)))
    outcome = latentia(family, "fit", "mail.zip", "--metadata", "about.csv", "-k", 2, "-o", "out")
    assert outcome.status == 0, outcome.err
    rows = pd.read_csv("out/document_topics.csv" if family == "topics" else "out/rows.csv")
    assert rows.loc[0, ["sender", "desk"]].tolist() == ["sender@example.org", "desk0"]
    assert latentia("apply", "out", "mail.zip").status == 0
    with zipfile.ZipFile("out/model.latentia") as model:
        assert not any(b"example.org" in model.read(name) for name in model.namelist())


@pytest.mark.parametrize("name", ["{}", "text{}", "speech_{}.txt"])
def test_a_table_with_an_empty_corner_is_read_either_way_round(tmp_path, name):
    table = pd.read_csv(CASES / "dtm.csv", index_col=0)
    table.index = [name.format(row) for row in range(len(table))]
    for own in table, table.T:
        own.to_csv(tmp_path / "counts.csv")
        corpus = Corpus.read(tmp_path / "counts.csv")
        assert corpus.vocabulary == list(table)
        assert corpus.to_matrix().toarray().tolist() == table.to_numpy().tolist()


def test_a_last_column_of_classes_is_no_word_of_a_count_table(tmp_path):
    words = ["bank", "farm", "label", "loan", "plough", "sail", "ship", "tax"]
    counts = np.random.default_rng(0).poisson(0.7, (30, len(words)))
    table = pd.DataFrame(counts, columns=words).assign(Class=np.arange(30) % 2)
    table.to_csv(tmp_path / "counts.csv", index=False)
    corpus = Corpus.read(tmp_path / "counts.csv")
    assert sorted(corpus.vocabulary) == words and "Class" in corpus.metadata


def test_a_count_table_and_a_matrix_market_file_agree(tmp_path):
    table = pd.read_csv(CASES / "dtm.csv", index_col=0)
    fill(tmp_path, {"vocab.txt": "\n".join(table), "a.mtx": (CASES / "corpus.mm").read_bytes()})
    table.T.to_csv(tmp_path / "terms.csv", index_label="term")
    table.reset_index(drop=True).assign(year=2020).to_csv(tmp_path / "pandas.csv")
    for path in CASES / "dtm.csv", tmp_path / "a.mtx", tmp_path / "terms.csv", tmp_path / "pandas.csv":
        corpus = Corpus.read(path)
        assert corpus.vocabulary == list(table)
        assert corpus.to_matrix().toarray().tolist() == table.to_numpy().tolist()
    (table + 1).to_excel(tmp_path / "dense.xlsx")
    assert Corpus.read(tmp_path / "dense.xlsx", format="dtm").n_tokens == 484 + 40 * 8
    assert Corpus.read(CASES / "corpus.mm").shape == (40, 8)
    table.assign(answer="ships sail far today").to_csv(tmp_path / "survey.csv", index=False)
    assert Corpus.read(tmp_path / "survey.csv").vocabulary == ["far", "sail", "ships", "today"]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("2 2 1\n1 1 0.5", "not a count"),
        ("2 2 1\n1 1 1,5", "not plain numbers"),
        ("2 2 2\n1 1 1", "not a whole"),
        ("2 2 1\n3 1 1", "not a whole"),
        ("99999999999 2 1\n1 1 1", "declares"),
    ],
)
def test_a_bad_matrix_market_file_names_its_fault(tmp_path, rest, message):
    fill(tmp_path, {"a.mm": f"%%MatrixMarket matrix coordinate integer general\n{rest}\n"})
    with pytest.raises(InputError, match=message):
        Corpus.read(tmp_path / "a.mm")


def test_arabic_that_a_browser_printed_is_not_read_backwards():
    """The file is these two lines, printed by Chromium."""
    expected = "الحكومة تعلن الميزانية الجديدة للسلام والاقتصاد\nدولت بودجه جدید کشور را اعلام کرد"
    assert read_pdf((CASES / "printed_arabic.pdf").read_bytes()).text == expected
