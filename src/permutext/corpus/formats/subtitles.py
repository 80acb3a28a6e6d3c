"""The spoken words of SubRip (SRT), WebVTT and SubStation Alpha (ASS, SSA) subtitles."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from permutext.corpus.detection import read_sample
from permutext.corpus.formats.lines import iter_line_blocks, make_text_stream
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.corpus.wrap_detection import ends_sentence
from permutext.io.streams import ByteStream

_TIMING = r"[ \t]*+\d[\d:.,]++ *+--?> *+\d[\d:.,]++[^\n]*+"
_SRT_HEADER = re.compile(rf"\n(?:[ \t\ufeff]*+\d++[ \t]*+\n\n?)?{_TIMING}")
# A cue's identifier, or a header, comment, style or region, starts a block.
_VTT_HEADER = re.compile(rf"\n(?:\n[^\n]++\n|\d++\n)?{_TIMING}")
_VTT_METADATA = re.compile(
    rf"\n\n\ufeff?(?:WEBVTT|NOTE|STYLE|REGION)(?=\s)[^\n]*+(?:\n(?!{_TIMING})[^\n]++)*+"
)
_SUBSTATION_FORMAT = re.compile(r"(?im)^[ \t]*+Format:([^\n]*,)[ \t]*+Text[ \t]*+$")
_SUBSTATION_FIELD_COUNT = 9  # before the text, unless a Format line says otherwise
# Vector drawings, and overrides or comments
_SUBSTATION_MARKUP = re.compile(r"\{[^{}]*?\\p[1-9][^{}]*+\}[^{]*+|\{[^{}]*+\}")
_ROLLING_CUE = re.compile(r"<[\d:.]+><c[.>]")
_BLANK_LINES = re.compile(r"\n\s*\n")
_CUE_END = "\0"  # cannot occur in decoded text
# (a character that the match contains, pattern). Each starts with a literal, which is fast.
_MARKUP = [
    ("<", re.compile(r"<rt>[^<\0]*+|</?[a-zA-Z\d][^<>\0\n]*+>")),  # tags, ruby and timestamps
    ("{", re.compile(r"\{(?:\\|/?[biuY][}:])[^{}\0\n]*+\}?")),  # SubStation overrides
    ("[", re.compile(r"\[[^][\0]*+\]:?")),  # sound descriptions
    ("(", re.compile(r"\((?:[^()\0a-z]*+\)|(?<=[\0\n]\()[^()\0]*+\)|[^()\0]*+\)(?=[\0\n]))")),
]
_SPEAKER = re.compile(
    r"([\0\n]) *+(?:(?:[-–—]|>>) *+(?:[A-Z][A-Z\d .'#]{1,24}+:\s)?|[A-Z][A-Z\d .'#]{1,24}+:\s)"
)
# Meeting transcripts start each cue with a name in any case: "Ann de Vries: Hello."
_NAMED_SPEAKER = re.compile(r"\A[^\s:.!?\d][^\s:!?]*+(?: [^\s:!?]++){0,4}+:\s++")
_NEW_SPEAKER = "\x1e"


def read_subtitles(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the dialogue of an SRT or WebVTT file as one text."""
    sample = read_sample(stream, options)
    is_vtt = sample.lstrip().startswith("WEBVTT") or options.format == "vtt"
    blocks = iter_line_blocks(stream, options, "\n\n")
    yield _join_cues(stream.name, sample, blocks, partial(_extract_cues, is_vtt=is_vtt))


def read_substation(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the Dialogue events of an ASS or SSA file as one text."""
    sample = read_sample(stream, options)
    declared = _SUBSTATION_FORMAT.search(sample)
    field_count = declared[1].count(",") if declared else _SUBSTATION_FIELD_COUNT
    event = re.compile(rf"(?m)^[ \t]*+Dialogue:(?:[^,\n]*+,){{{field_count}}}([^\n]*+)")

    def extract_cues(block: str) -> list[str]:
        texts = (_SUBSTATION_MARKUP.sub("", text) for text in event.findall(block))
        return _extract_cues("\n\n".join(texts).replace("\\n", "\\N") + "\n", is_vtt=False)

    yield _join_cues(stream.name, sample, iter_line_blocks(stream, options), extract_cues)


def _join_cues(
    name: str, sample: str, blocks: Iterator[str], extract_cues: Callable[[str], list[str]]
) -> Record:
    """Return the dialogue of `blocks`. A sentence that spans lines or cues is joined."""
    is_rolling = bool(_ROLLING_CUE.search(sample))
    cues = [cue for cue in extract_cues(sample + "\n") if cue]
    # Without punctuation, as in automatic captions, a cue is the only available sentence.
    has_punctuation = 4 * sum(map(_is_complete, cues)) >= len(cues)
    names = [match[0] for cue in cues if (match := _NAMED_SPEAKER.match(cue))]
    has_names = len(names) >= 0.7 * len(cues) and len(set(names)) < len(names)

    def iter_dialogue() -> Iterator[str]:
        previous_line: list[str] = []
        for block in blocks:
            cues: Iterable[str] = extract_cues(block)
            if has_names:
                cues = (_NAMED_SPEAKER.sub("", cue) for cue in cues)
            if is_rolling:
                cues = _remove_repeated_lines(cues, previous_line)
            yield "".join(
                cue.replace("\n", " ").replace(_NEW_SPEAKER, "\n")
                + (" " if has_punctuation and not _is_complete(cue) else "\n")
                for cue in cues
                if cue
            )

    return make_text_stream(name, iter_dialogue())


def _extract_cues(block: str, is_vtt: bool) -> list[str]:
    """Return the text of each cue, with `_NEW_SPEAKER` where the speaker changes."""
    text = "\n\n" + block.replace("\xa0", " ")
    if is_vtt:
        text = _VTT_HEADER.sub("\n\n", _VTT_METADATA.sub("\n\n", text))
    else:
        text = _SRT_HEADER.sub("\n\n", text)
    text = _BLANK_LINES.sub(_CUE_END, text).replace("\\N", "\n").replace("\\h", " ")
    for marker, pattern in _MARKUP:
        if marker in text:
            text = pattern.sub("", text)
    if is_vtt:
        text = re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), text)
    text = _SPEAKER.sub(lambda match: match[1] + _NEW_SPEAKER, text)
    text = re.sub(rf"\n{_NEW_SPEAKER}(?:\s*{_NEW_SPEAKER})?", _NEW_SPEAKER, text)
    return [cue.strip() for cue in text.split(_CUE_END)]  # `_NEW_SPEAKER` is white space.


def _is_complete(cue: str) -> bool:
    return ends_sentence(cue) or cue.endswith(("♪", "♫"))


def _remove_repeated_lines(cues: Iterable[str], previous_line: list[str]) -> Iterator[str]:
    """Rolling captions repeat each line in the next cues. `previous_line` persists across calls."""
    for cue in cues:
        for line in filter(None, map(str.strip, cue.split("\n"))):
            if [line] != previous_line:
                previous_line[:] = [line]
                yield line
