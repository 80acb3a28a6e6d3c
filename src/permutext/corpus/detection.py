"""Detection of a file's format from its name and its first bytes."""

import codecs
import re
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec

from permutext.corpus.options import ReadOptions
from permutext.corpus.registry import (
    ARCHIVE_FORMATS,
    ARCHIVE_SUFFIXES,
    FORMATS,
    HTML_SIGNATURE,
    JSON_SIGNATURE,
    load_function,
)
from permutext.errors import InputError, make_missing_extra_error
from permutext.io.encoding import decode_sample, make_decode_error, suggest_wide_encoding
from permutext.io.streams import ByteStream, split_suffixes
from permutext.runtime.logging import log

TEXT_SUFFIXES = (".txt", ".text", ".md")
MAX_REPORTED_FILES = 20  # in one warning
SAMPLE_BYTES = 1 << 15  # the prefix that verifiers and readers inspect


def _index_by_suffix(suffixes_by_type: dict[str, str]) -> dict[str, str]:
    return {
        f".{suffix}": file_type
        for file_type, suffixes in suffixes_by_type.items()
        for suffix in suffixes.split()
    }


# The following tables apply where no format of the model's rules claims the file.
_BINARY_TYPE_BY_SUFFIX = _index_by_suffix(
    {
        "a PDF": "pdf",
        "an office document or e-book": "doc docx odt ppt pptx odp xls xlsm ods epub mobi djvu",
        "an image": "png jpg jpeg gif bmp tif tiff webp ico heic psd",
        "audio or video": "mp3 wav flac ogg m4a mp4 mov avi mkv webm",
        "a font": "woff woff2 ttf otf eot",
        "an unsupported archive": "7z rar lz4",
        "binary data": "npy npz pkl pickle pyc exe dll so sqlite arrow feather h5 safetensors",
    }
)
# These consist of characters, so `format="text"` can read them.
_MARKUP_TYPE_BY_SUFFIX = _index_by_suffix(
    {
        "HTML": "html htm xhtml mhtml",
        "markup or code": "rtf svg ps eps css js ipynb warc",
        "word vectors": "vec sspace",
    }
)
_FALLBACK_TYPE_BY_SUFFIX = {".json": "JSON", ".xml": "XML"}
_BINARY_MAGIC = re.compile(
    rb"%PDF-\d|\x89PNG|\xff\xd8\xff|GIF8[79]a|PK\x03\x04|PAR1\x15|\xd0\xcf\x11\xe0"
)
_VECTOR_ROW = r"\S++(?:[ \t]++-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?(?=\s|\Z)){8,}+[ \t]*"
# Two rows, after word2vec's optional header. The inspected prefix may end inside either.
_VECTOR_FILE = (
    rf"(?:\d+ \d+ *\n)?(?=\S++[ \t]++-?\d++\.\d){_VECTOR_ROW}"
    rf"(?:\n{_VECTOR_ROW}\n|(?:\n[^\n]++|\S*+)\Z)"
)
# File type: (signature, the first value of `Tokenizer.rules` that rejects it)
_UNSUPPORTED_SIGNATURES = {
    "HTML": (HTML_SIGNATURE, 1),
    "XML": (r"<\?xml\b", 1),
    "JSON": (JSON_SIGNATURE, 1),
    "markup or code": (r"\{\\rtf|%!PS|WARC/1", 1),
    "word vectors": (_VECTOR_FILE, 2),
}


class NotTextError(InputError):
    """A file is of a type that has no reader, or contains no running text."""

    def __init__(self, name: str, file_type: str) -> None:
        super().__init__(name, file_type)

    def __str__(self) -> str:
        name, file_type = self.args
        advice = {
            "JSON": "Convert it to JSON Lines, a record on each line: jq -c '.[]' does so.",
            "a model": "To add models together, use merge.",
            "word vectors": "Queries, such as neighbors, take a file of vectors directly.",
            "XML data": "To read one of its elements anyway, name it with --column.",
            "a PDF without a text layer": "Run OCR on it first.",
        }.get(file_type, "Convert it to plain text first.")
        return f"{name} is {file_type}, not text to learn from. {advice}"


def make_ambiguity_error(name: str, evidence: str, format_name: str) -> InputError:
    """Return the error for a file that could be plain text or have the format `format_name`."""
    return InputError(
        f"{name} can be read in two ways: {evidence}. Pass --format {format_name} to read only "
        "the text, or --format text to read the file as it is."
    )


def report_skipped_files(skipped: Iterable[tuple[str, str]]) -> None:
    """Log one warning for the (file name, file type) pairs that were not read."""
    if names := [f"{name} ({file_type})" for name, file_type in dict.fromkeys(skipped)]:
        log.warning(f"Skipped files that are not text: {format_file_list(names)}.")


def format_file_list(names: list[str]) -> str:
    """Join the first `MAX_REPORTED_FILES` names, followed by the number of the others."""
    omitted_count = len(names) - MAX_REPORTED_FILES
    ending = f", and {omitted_count:,} more" * (omitted_count > 0)
    return ", ".join(names[:MAX_REPORTED_FILES]) + ending


class _FormatIndex:
    """The suffixes and signatures that apply under one version of the rules."""

    def __init__(self, rules: int) -> None:
        formats = {name: spec for name, spec in FORMATS.items() if spec.min_rules <= rules}
        self.by_suffix = ARCHIVE_SUFFIXES | {
            suffix: name for name, spec in formats.items() for suffix in spec.suffixes
        }
        self.by_fallback_suffix = {
            suffix: name for name, spec in formats.items() for suffix in spec.fallback_suffixes
        }
        self.by_magic = {name: spec.magic for name, spec in formats.items() if spec.magic}
        self._signatures = [
            (name, spec.signature) for name, spec in formats.items() if spec.signature
        ]
        self._signatures += [
            (file_type, signature)
            for file_type, (signature, min_rules) in _UNSUPPORTED_SIGNATURES.items()
            if min_rules <= rules and file_type.lower() not in formats
        ]
        self._patterns: dict[int, re.Pattern[str]] = {}

    def match_signatures(self, text: str) -> Iterable[str]:
        """Yield each format or unsupported file type whose signature matches, in order."""
        start = 0
        while start < len(self._signatures):
            if start not in self._patterns:
                alternatives = (f"({signature})" for _, signature in self._signatures[start:])
                self._patterns[start] = re.compile("|".join(alternatives), re.DOTALL)
            if not ((match := self._patterns[start].match(text)) and match.lastindex):
                return
            start += match.lastindex
            yield self._signatures[start - 1][0]


_get_format_index = cache(_FormatIndex)


def validate_file_name(name: str, options: ReadOptions) -> None:
    """Raise `NotTextError` if the suffix of `name` shows that the file has no reader."""
    suffix = split_suffixes(name)[0]
    markup_type = None if options.format else _MARKUP_TYPE_BY_SUFFIX.get(suffix)
    if file_type := _BINARY_TYPE_BY_SUFFIX.get(suffix) or markup_type:
        suffix_format = _get_format_index(options.rules.rules).by_suffix.get(suffix)
        if suffix_format is None or options.format not in (None, suffix_format, *ARCHIVE_FORMATS):
            raise NotTextError(name, file_type)


def require_extras(names: Iterable[str], options: ReadOptions) -> None:
    """Raise `MissingExtraError` if the suffix of a file selects a reader that is not installed."""
    by_suffix = {} if options.format else _get_format_index(options.rules.rules).by_suffix
    for suffix, name in {split_suffixes(name)[0]: name for name in names}.items():
        spec = FORMATS.get(by_suffix.get(suffix, ""))
        if spec and spec.extra and find_spec(spec.extra[1]) is None:
            raise make_missing_extra_error(spec.extra[0], f"Reading {name}")


def read_sample(stream: ByteStream, options: ReadOptions) -> str:
    """Return the complete lines at the start of a file, without consuming them."""
    return decode_sample(stream, options.encoding, SAMPLE_BYTES)


def detect_format(stream: ByteStream, options: ReadOptions) -> str:
    """Return the format of a decompressed file.

    Raises:
        NotTextError: If no reader applies.
        InputError: If the file is in another encoding, or its format is ambiguous.
    """
    name, head, index = stream.name, stream.peek_head(), _get_format_index(options.rules.rules)
    suffix = split_suffixes(name)[0]
    is_tar = head[257:263] in (b"ustar\0", b"ustar ")
    suffix_format = "tar" if is_tar else index.by_suffix.get(suffix)
    if suffix_format in ARCHIVE_FORMATS:
        return suffix_format
    declared = options.format or suffix_format
    if declared and (declared in ARCHIVE_FORMATS or FORMATS[declared].is_binary):
        return declared
    if _BINARY_MAGIC.match(head):
        for format_name, magic in index.by_magic.items():
            if not options.format and re.match(magic, head, re.DOTALL):
                return format_name
        raise NotTextError(name, "a PDF" if head.startswith(b"%PDF") else "binary data")
    text = _decode_head(name, head, options, bool(declared) or suffix in TEXT_SUFFIXES)
    if options.format:
        return options.format
    detected = _detect_by_content(stream, text, options)
    if detected in ("html", "HTML") and suffix_format not in (None, "html"):
        raise NotTextError(name, "HTML")  # an error page, saved in place of a download
    if detected in FORMATS and FORMATS[detected].overrides_suffix:
        return detected
    if detected == "html" and suffix == ".md":
        return "text"
    if suffix_format:
        return suffix_format
    if detected in FORMATS:
        return detected
    if not detected and suffix in index.by_fallback_suffix:
        return index.by_fallback_suffix[suffix]
    if file_type := detected or _FALLBACK_TYPE_BY_SUFFIX.get(suffix):
        raise NotTextError(name, file_type)
    return "text"


def _decode_head(name: str, head: bytes, options: ReadOptions, is_declared_text: bool) -> str:
    """Return `head` as text without leading white space, or raise if it cannot be text."""
    is_wide = options.encoding.startswith(("utf-16", "utf-32"))
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not is_wide:
        raise make_decode_error(name, "line 1", options.encoding, head)
    text = head.decode(options.encoding, "ignore")
    if "\0" in text:
        if (is_declared_text or options.rules.rules > 1) and suggest_wide_encoding(head):
            raise make_decode_error(name, "line 1", options.encoding, head)
        if not is_declared_text:
            raise NotTextError(name, "binary data")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff \t\n")


def _detect_by_content(stream: ByteStream, text: str, options: ReadOptions) -> str | None:
    for name in _get_format_index(options.rules.rules).match_signatures(text):
        if name not in FORMATS or not (verifier := FORMATS[name].verifier):
            return name
        # With a text column, the user expects a table or a format that has a certain signature.
        is_excluded = options.column and FORMATS[name].overrides_suffix
        if not is_excluded and load_function(verifier)(
            read_sample(stream, options), stream.name, options
        ):
            return name
    return None
