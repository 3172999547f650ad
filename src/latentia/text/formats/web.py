"""The prose of HTML and Markdown."""

import html
import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from selectolax.lexbor import LexborHTMLParser

from latentia.text.formats.prose import OWN_OUTPUT, Prose, Unreadable
from latentia.text.markup import INLINE_TAGS, NOTE_NUMBERS

_NOT_PROSE = """
    head, script, style, noscript, template, svg, math, iframe, object, select, textarea, rt, pre > code, nav,
    button:not(:is(h2, h3, h4, h5, dt) > *), [hidden]:not([hidden=until-found]), :is(i, span, a)[aria-hidden=true],
    .highlight pre, [style*="display:none"], [style*="display: none"],
    [role=navigation], [role=banner], [role=contentinfo], [role=search], [role=complementary], [role=dialog]
"""
# Pages from before HTML 5 say so by a name. A wrapper of the whole page may have one too, and is told by its size.
_NAMED_AS_MENU = ", ".join(
    f"#{name}, .{name}" for name in ("nav", "navbar", "navigation", "navheader", "navfooter", "breadcrumb", "footer")
)
_OF_THE_SITE = "header, footer, aside"  # unless they are an article's own
_OWN_PAGE = re.compile(r'<footer class="muted">Made by latentia \d')
_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=\s*(?:#.*\n\s*)*[\w\"' -]+[:=])(?s:.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)"
)
_TEMPLATE_TAG = re.compile(r"\{%[^{}]*%\}|\{\{[^{}]*\}\}|\{#[\w-]+\}")  # of Jekyll, Hugo and the like
# An indented paragraph is code to CommonMark, but is as often prose, which must not be lost.
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")
_TAG_IN_A_LINE = re.compile(rf"<!|</?(?:{'|'.join(sorted(INLINE_TAGS))}|br|img)[\s/>]", re.IGNORECASE)


def _tag_in_a_line(_: object, tokens: Sequence[Token], place: int, *__: object) -> str:
    """A sentence that mentions <script> or <select> must not turn the rest of the file into one."""
    tag = tokens[place].content
    return tag if _TAG_IN_A_LINE.match(tag) else html.escape(tag)


_MARKDOWN.add_render_rule("html_inline", _tag_in_a_line)


def html_text(source: str, left_out: str = "") -> str:
    """Return what a reader sees of a page, without the site's menus and the elements that are `left_out`."""
    page = LexborHTMLParser(source)
    own = {node.mem_id for node in page.css(f":is(article, main, section) :is({_OF_THE_SITE})")}
    unwanted = page.css(f"{_NOT_PROSE}, {left_out}" if left_out else _NOT_PROSE)
    unwanted += [node for node in page.css(_OF_THE_SITE) if node.mem_id not in own]
    size = len(page.body.text(strip=True)) if page.body else 0
    unwanted += [node for node in page.css(_NAMED_AS_MENU) if 2 * len(node.text(strip=True)) < size]
    skipped = {node.mem_id for node in unwanted if node.tag not in ("html", "body")}
    mains = page.css("main, [role=main]")
    root = mains[0] if len(mains) == 1 and mains[0].text(strip=True) else page.root
    pieces, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if node is None:  # the end of a block
            pieces.append("\n")
        elif node.is_text_node:
            pieces.append(node.text_content or "")
        elif node.is_element_node and node.mem_id not in skipped:
            children = reversed(list(node.iter(include_text=True)))
            is_inline = node.tag in INLINE_TAGS or node.tag == "ruby"
            if node.tag == "a" and node.next is not None and node.next.tag == "a":
                is_inline = False
            if node.tag == "sup" and (NOTE_NUMBERS.fullmatch(node.text()) or node.css_first("a")):
                is_inline = False
            waiting += children if is_inline else [None] if node.tag == "br" else [None, *children, None]
    return re.sub(r"\n\s*\n\s*", "\n\n", "".join(pieces)).strip()


def read_html(text: str) -> Prose:
    """Read a web page, unless it is one of latentia's reports."""
    if _OWN_PAGE.search(text):
        raise Unreadable(OWN_OUTPUT)
    return Prose(html_text(text))


def read_markdown(text: str) -> Prose:
    """Read Markdown, without its front matter and its fenced code."""
    text = re.sub(r"\r\n?", "\n", text)
    if front_matter := _FRONT_MATTER.match(text):
        text = text[front_matter.end() :]
    return Prose(html_text(_MARKDOWN.render(_TEMPLATE_TAG.sub(" ", text))))
