"""The registry of input formats. A new format is a module in `formats` and an entry here."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple


class FormatSpec(NamedTuple):
    """How a format is detected and read. Functions are named "module:function", in `formats`.

    Attributes:
        reader: A function from a `ByteStream` and `ReadOptions` to an iterator of records.
        suffixes: The file suffixes that select the format, in lowercase.
        signature: A regular expression without capturing groups, which selects the format if it
            matches at the start of the decoded content, after leading white space. It is tried on
            every file, so it must fail quickly.
        verifier: A function from a sample of lines, the file name and `ReadOptions` to whether a
            match of `signature` is right. It raises `InputError` if the sample is ambiguous.
        fallback_suffixes: Suffixes that select the format if no signature does.
        overrides_suffix: Whether `signature` takes precedence over another format's suffix.
        magic: For a binary format, a regular expression that its first bytes match.
        is_binary: Whether the content is exempt from the checks for text.
        has_columns: Whether the reader honours `ReadOptions.metadata_columns`.
        min_rules: The first value of `Tokenizer.rules` under which the format is detected.
        extra: The optional dependency that the reader needs: its extra, and its module.
    """

    reader: str
    suffixes: tuple[str, ...] = ()
    signature: str | None = None
    verifier: str | None = None
    fallback_suffixes: tuple[str, ...] = ()
    overrides_suffix: bool = False
    magic: bytes | None = None
    is_binary: bool = False
    has_columns: bool = False
    min_rules: int = 2
    extra: tuple[str, str] | None = None


_XML_PROLOG = r"(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?"
_COLUMN_NAME = r'"?+[\w.-]*+"?+'
HTML_SIGNATURE = _XML_PROLOG + r"(?i:<!doctype html|<(?:html|head|body|meta|div)\b)"
JSON_SIGNATURE = r'\[\s*(?:\{\s*"|\[\s*"|"(?:[^"\\\n]|\\.)*+(?:"\s*[,\]]|\Z))|\{\s*"[^"\n]*"\s*:'

# Signatures are tried in this order.
FORMATS = {
    "text": FormatSpec("text:read_plain_text", min_rules=1),
    "mediawiki": FormatSpec(
        "mediawiki:read_dump",
        signature=_XML_PROLOG + r"<mediawiki\b",
        has_columns=True,
        min_rules=1,
    ),
    "conllu": FormatSpec(
        "conllu:read_conllu",
        (".conllu",),
        r"(?:#[^\n]*\n)*+1(?:-\d+)?(?:\t[^\t\n]+){9}\n|# (?:newdoc|sent_id =|global\.col)",
        min_rules=1,
    ),
    "vertical": FormatSpec(
        "vertical:read_vertical",
        signature=r"(?:(?:[#<][^\n]*\n\s*)*+"
        r"(?:[^\t\n]{1,80}+\t|(?:\S++ ++){1,5}?(?:[A-Z][A-Z$-]*+|[BI]-\w++|[.,:`']++)(?=\s))"
        r"[^\n]{0,400}+\n\s*+){2}"
        r"|(?:<[^\n]*\n)*?<s[ >]",
        verifier="vertical:is_vertical",
        fallback_suffixes=(".vrt", ".vert", ".conll"),
        overrides_suffix=True,
    ),
    "wikiextractor": FormatSpec(
        "wikiextractor:read_extracted_articles",
        signature=r'<doc id="[^\n]* title="|\{"id": [^\n]{0,99}"url": "[^"]*\?curid=',
        overrides_suffix=True,
        has_columns=True,
        min_rules=1,
    ),
    "jsonl": FormatSpec(
        "json_records:read_json_lines",
        (".jsonl", ".ndjson"),
        r'\{ *"[^"\n]*" *:[^\n]*(?:\}\s*\n|\Z)',
        has_columns=True,
        min_rules=1,
    ),
    "json": FormatSpec(
        "json_records:read_json_document",
        signature=JSON_SIGNATURE,
        fallback_suffixes=(".json",),
        has_columns=True,
    ),
    "coca": FormatSpec(
        "coca:read_coca", signature=r"(?:textID\ttext\n[-\s]*)?(?:@@\d+|##\d{4,})[ \t]+(?![-+]\d)"
    ),
    "csv": FormatSpec(
        "tabular:read_table_records",
        (".csv",),
        rf"(?i:(?=[^\n]*[,;\t])(?:{_COLUMN_NAME}[,;\t])*\"?text\"?(?:[,;\t]{_COLUMN_NAME})*\n)",
        has_columns=True,
        min_rules=1,
    ),
    "tsv": FormatSpec(
        "tabular:read_table_records", (".tsv", ".tab"), has_columns=True, min_rules=1
    ),
    "xlsx": FormatSpec(
        "tabular:read_table_records",
        (".xlsx",),
        is_binary=True,
        has_columns=True,
        min_rules=1,
        extra=("xlsx", "openpyxl"),
    ),
    "parquet": FormatSpec(
        "parquet:read_parquet",
        (".parquet", ".pq"),
        is_binary=True,
        has_columns=True,
        min_rules=1,
        extra=("parquet", "pyarrow"),
    ),
    "srt": FormatSpec(
        "subtitles:read_subtitles",
        signature=r"(?:\d+[ \t]*\n\s*)?"
        r"[\d:]+:\d\d[,.:]\d+ *--> *[\d:]+:\d\d[,.:]\d+(?: +X1.*)? *\n",
        fallback_suffixes=(".srt",),
    ),
    "vtt": FormatSpec(
        "subtitles:read_subtitles", signature=r"WEBVTT(?:\s|\Z)", fallback_suffixes=(".vtt",)
    ),
    "ass": FormatSpec(
        "subtitles:read_substation",
        signature=r"\[(?i:Script Info)\]",
        fallback_suffixes=(".ass", ".ssa"),
    ),
    "chat": FormatSpec(
        "chat:read_chat",
        signature=r"@(?:UTF8|Begin)[ \t]*\n|@(?:PID|Font|Languages|Participants):\t",
        fallback_suffixes=(".cha",),
    ),
    "numbered": FormatSpec(
        "numbered:read_numbered",
        signature=r"\d{1,8}(?:\t|[.):]? )",
        verifier="numbered:is_numbered",
        overrides_suffix=True,
    ),
    "fasttext": FormatSpec(
        "fasttext:read_fasttext",
        signature=r"[^_]{0,1000}+__label__\S",
        verifier="fasttext:is_fasttext",
    ),
    "tagged": FormatSpec(
        "tagged:read_tagged",
        signature=r"[^/_|]{1,200}+[/_|]\S{1,60}+\s++(?:[][] ++|=+\s++){0,3}+[^\s/_|]{1,40}+[/_|]",
        verifier="tagged:is_tagged",
    ),
    "html": FormatSpec(
        "html:read_html", (".html", ".htm", ".xhtml"), HTML_SIGNATURE, "html:is_html"
    ),
    "xml": FormatSpec(
        "xml:read_xml",
        signature=r"<\?xml\b|<(?:TEI|teiCorpus)\b",
        fallback_suffixes=(".xml", ".tei"),
    ),
    "gutenberg": FormatSpec(
        "gutenberg:read_gutenberg",
        signature=r"[^G\n]{0,100}+G(?i:utenberg)|(?:[^*]*+\*++)+? ?(?:START|END|These)",
        verifier="gutenberg:is_gutenberg",
    ),
    "docx": FormatSpec("docx:read_docx", (".docx",), is_binary=True),
    "epub": FormatSpec(
        "epub:read_epub",
        (".epub",),
        magic=rb"PK\x03\x04.{26}mimetypeapplication/epub\+zip",
        is_binary=True,
    ),
    "pdf": FormatSpec(
        "pdf:read_pdf", (".pdf",), magic=rb"%PDF-\d", is_binary=True, extra=("pdf", "pypdfium2")
    ),
}

# Archives contain files of the formats above.
ARCHIVE_SUFFIXES = {".zip": "zip", ".tar": "tar", ".tgz": "tar", ".tbz2": "tar", ".txz": "tar"}
ARCHIVE_FORMATS = ("zip", "tar")

FORMAT_NAMES = (*FORMATS, *ARCHIVE_FORMATS)


@cache
def load_function(reference: str) -> Callable[..., Any]:
    """Import the reader or verifier that a `FormatSpec` names."""
    module, _, name = reference.partition(":")
    function: Callable[..., Any] = getattr(
        import_module(f"permutext.corpus.formats.{module}"), name
    )
    return function
