"""Conversion of wikitext to prose, in linear time even for unclosed markup.

Subinterpreters import this module, so it must import only the standard library.
"""

import html
import re
from collections.abc import Container

_NON_PROSE_TAGS = (
    "ref|references|math|chem|ce|gallery|imagemap|timeline|score|syntaxhighlight|source|pre|"
    "table|graph|mapframe|maplink|hiero|templatedata|includeonly|inputbox|style|script"
)
_ELEMENT = re.compile(rf"<(?:!--|({_NON_PROSE_TAGS})(?:\s[^<>]*)?(?<!/)>)", re.IGNORECASE)
_CLOSING = {tag: re.compile(rf"</{tag}\s*>", re.IGNORECASE) for tag in _NON_PROSE_TAGS.split("|")}
_CLOSING[""] = re.compile("-->")
_BRACKET = re.compile(r"(\{\{|\}\}|\[\[|\]\](?!\](?!\]))|\n[ :]*+\{\||\n *+\|\}(?!\}))")
_PLAIN_LINK = re.compile(r"\[\[(?:[^][|:{}\n]*+\|)?([^][|:{}\n]*+)\]\]")
_OPENERS = {"}}": "{{", "]]": "[[", "|}": "{|"}
_MAX_NESTING = 40
_HIDDEN_NAMESPACES = ("file", "image", "media", "category")
_MEDIA = re.compile(r"\.(?:jpe?g|png|svg|gif|tiff?|og[gv]|webm|pdf)\s*$", re.IGNORECASE)
_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z-]+)?|simple")
_BREAK = re.compile(r"</?(?:br|p|div|li|dd|dt|blockquote|hr)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z]++(?:[\s/\d][^<>\n]*)?>")
_EXTERNAL = re.compile(r"\[(?:https?:|ftp:)?//[^][\s]*+ ?([^][\n]*+)\]")
_REMOVED_PATTERNS = [re.compile(pattern) for pattern in (r"https?://[^\s<>]+", "''+", "__[A-Z]+__")]
_LONG_ENTITY = re.compile(r"&#\d{20,};?")  # html.unescape can raise on one
_LINE_MARKUP = re.compile(r"\n(?:[=|!][^\n]*|[*#:;]+|----+)")


# An article's last line number, its columns, and the hidden namespaces of its wiki.
type Page = tuple[int, dict[str, str | None], frozenset[str]]


def convert_pages(pages: list[Page]) -> list[tuple[int, dict[str, object]]]:
    """Return each page's line number and columns, with prose in the column "text"."""
    return [
        (line, {**columns, "text": extract_prose(columns["text"] or "", hidden_namespaces)})
        for line, columns, hidden_namespaces in pages
    ]


def extract_prose(text: str, hidden_namespaces: Container[str] = ()) -> str:
    """Return the running text of a page, with a paragraph or list item on each line.

    Templates, tables, references, formulas, headings, images and categories are removed.
    `hidden_namespaces` has the wiki's own names for the last two, in lowercase.
    """
    text = _PLAIN_LINK.sub(lambda link: link[1], _remove_elements("\n" + text))
    text = _EXTERNAL.sub(lambda link: link[1], _resolve_brackets(text, hidden_namespaces))
    for pattern in _REMOVED_PATTERNS:
        text = pattern.sub("", text)
    return unescape_entities(strip_tags(_LINE_MARKUP.sub("\n", text)))


def unescape_entities(text: str) -> str:
    """Replace HTML entities by their characters."""
    return html.unescape(_LONG_ENTITY.sub(" ", text))


def strip_tags(text: str) -> str:
    """Remove HTML tags and blank lines."""
    lines = _TAG.sub("", _BREAK.sub(" ", text)).split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))


def _remove_elements(text: str) -> str:
    """Remove comments, and elements whose content is not prose."""
    output, offset, unclosed = [], 0, set()
    while opening := _ELEMENT.search(text, offset):
        tag = (opening[1] or "").lower()
        output.append(text[offset : opening.start()] + " " * bool(tag))
        offset = opening.end()
        if tag in _CLOSING and tag not in unclosed:
            if closing := _CLOSING[tag].search(text, offset):
                offset = closing.end()
            else:
                unclosed.add(tag)
    return "".join(output) + text[offset:]


def _resolve_brackets(text: str, hidden_namespaces: Container[str]) -> str:
    """Remove templates and tables, and replace links by their labels. All three can nest."""
    fragments = _BRACKET.split(text)
    output = [fragments[0]]
    openers: list[str] = []
    starts: list[int] = []
    for bracket, following in zip(fragments[1::2], fragments[2::2], strict=True):
        opener = _OPENERS.get(bracket[-2:])
        if opener is None and len(openers) < _MAX_NESTING:
            openers.append(bracket[-2:])
            starts.append(len(output))
        elif opener in openers:
            while openers.pop() != opener:
                starts.pop()
            start = starts.pop()
            output[start:] = [
                _get_link_label("".join(output[start:]), hidden_namespaces)
                if opener == "[["
                else " "
            ]
        output.append(following)
    return "".join(output)


def _get_link_label(link: str, hidden_namespaces: Container[str]) -> str:
    target, bar, label = link.partition("|")
    prefix, colon, _ = target.partition(":")
    if colon and prefix:
        namespace = prefix.strip().casefold()
        is_interlanguage = not bar and _LANGUAGE.fullmatch(prefix)
        if (
            namespace in _HIDDEN_NAMESPACES
            or namespace in hidden_namespaces
            or is_interlanguage
            or _MEDIA.search(target)
        ):
            return " "
    return label or target.lstrip(":")
