"""Documents in each format, with the furniture that real ones have."""

import html
import io
import textwrap
from email.message import EmailMessage

import docx


def pdf_of(pages, header="", footer="", trailer=b""):
    """Write a PDF of pages of lines. A page that is None is a picture."""

    def shown(line, height):
        return b"BT /F 10 Tf 72 %d Td <%s> Tj ET\n" % (height, line.encode("cp1252", "replace").hex().encode())

    font = b"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
    kids = b" ".join(b"%d 0 R" % (3 + 2 * page) for page in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids)]
    for number, lines in enumerate(pages, 1):
        content = b"q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
        if lines is not None:
            body = (shown(line, 760 - 14 * row) for row, line in enumerate(lines))
            content = b"".join([shown(header, 810), *body, shown(footer.format(number), 30)])
        page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources%s/Contents %d 0 R>>"
        objects += [page % (font, len(objects) + 2), b"<</Length %d>>stream\n%s\nendstream" % (len(content), content)]
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    ending = b"trailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n"
    return data + table + ending % (len(objects) + 1, trailer, len(data))


def as_pdf(text):
    """Every fifth line that ends in a long word breaks it with a hyphen."""
    lines, carried = [], ""
    for row, line in enumerate(textwrap.wrap(text, 80, break_long_words=False)):
        line, carried = carried + line, ""
        last = line.rpartition(" ")[2]
        if row % 5 == 0 and len(last) > 7 and last.isalpha() and last.islower():
            line, carried = line[:-4] + "-", line[-4:] + " "
        lines.append(line)
    lines += carried.split()
    pages = [lines[start : start + 48] for start in range(0, len(lines), 48)]
    return pdf_of(pages, "Gazette Clippings Bureau", "Confidential printout, page {}")


def as_word(text):
    document, file = docx.Document(), io.BytesIO()
    document.sections[0].header.paragraphs[0].text = "Gazette Clippings Bureau"
    for paragraph in text.split("\n\n"):
        document.add_paragraph(paragraph)
    document.save(file)
    return file.getvalue()


def as_html(text):
    paragraphs = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in text.split("\n\n"))
    page = (
        "<!doctype html><title>Gazette</title><style>p {color: red}</style><script>var tracker</script>"
        f"<nav><a href=/>Frontpage</a></nav><article>{paragraphs}</article><footer>Copyright Gazette</footer>"
    )
    return page.encode("ascii", "xmlcharrefreplace")


def mail_of(subject, body, **content):
    message = EmailMessage()
    message["From"] = "Sender <sender@example.org>"
    message["Date"] = "Mon, 01 Jan 2024 10:00:00 +0100"
    message["Subject"] = subject
    message.set_content(body, **content)
    return message


def as_mail(text):
    first, *rest = text.split(maxsplit=1)
    quoted = "\n\nOn Monday, 1 January 2024, Colleague wrote:\n> Kindly forward the clipping\n\n-- \nGazette Bureau\n"
    message = mail_of(f"Re: {first}", "".join(rest) + quoted, cte="base64")
    message.add_attachment(bytes(range(256)), maintype="image", subtype="png", filename="logo.png")
    return message.as_bytes()


WRITERS = {".txt": str.encode, ".pdf": as_pdf, ".docx": as_word, ".html": as_html, ".eml": as_mail}


def write_folder(folder, texts, suffix):
    folder.mkdir()
    for number, text in enumerate(texts):
        (folder / f"{number:05}{suffix}").write_bytes(WRITERS[suffix](text))
    return folder


def agreement(corpus, other):
    """Return the share of tokens that two corpora have in common, word by word."""
    counts = [dict(zip(own.vocabulary, own.to_matrix().sum(axis=0), strict=True)) for own in (corpus, other)]
    shared = sum(min(count, counts[1].get(word, 0)) for word, count in counts[0].items())
    return shared / max(corpus.n_tokens, other.n_tokens)
