"""Reference implementations that the compiled code must equal."""

import random
import unicodedata

import numpy as np
import regex

INVISIBLE = "\xad\u034f\u061c\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
MARK = rf"[\p{{M}}{INVISIBLE}]"
KANA = r"[[\p{Katakana}ーｰﾞﾟ]&&\p{L}]"
HAN = r"[[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{Nl}]]"
CORE = rf"[[\p{{L}}\p{{N}}]--{KANA}--{HAN}--ʼ]"
DIGIT = rf"[\p{{N}}--{HAN}]"
BREAK = r"[\n\r\x85\u2028\u2029]"
SPACE = rf"[[\s\u200b\x1c-\x1f]--{BREAK}]"
SHORT = rf"(?:{HAN}{MARK}*+){{1,4}}+"
ABBREVIATION = (
    r"(?a:(?i:mr|mrs|ms|messrs|mme|mlle|dr|prof|st|mt|jr|sr|gen|col|lt|sgt|capt|gov|sen|rev|hon"
    r"|vs|cf|approx|vol|pp|inc|ltd|corp|jan|feb|aug|sept|oct|nov|dec|bzw))"
    rf"|[\p{{Lu}}\p{{Lt}}]{MARK}*|[A-Za-z]\..+"
)
TOKEN = regex.compile(
    rf"""
    (?P<word>
        [A-Za-z0-9][A-Za-z0-9+/=_\-]{{256,}}
      | [A-Za-z](?:\.[A-Za-z](?!{CORE}|{MARK}))+
      | {CORE}(?:{CORE}|{MARK}|['’ʼ_](?={CORE})|(?<={DIGIT})[.,](?={DIGIT}))*
      | {KANA}(?:{KANA}|{MARK})*
      | (?<={SPACE}{MARK}*){SHORT}(?={SPACE}|{BREAK}|\Z)
      | (?<=(?:\A|{BREAK}){MARK}*){SHORT}(?={SPACE})
      | {HAN}{MARK}*
    )
    | (?P<line>\r\n|{BREAK})
    | (?P<stop>[。｡！？।॥؟۔።։។။]
        | [.!?…‼⁇⁈⁉](?=(?:[\p{{Pe}}\p{{Pf}}\p{{Pi}}"'ʼ]|{MARK})*(?:{SPACE}|{BREAK})))
    """,
    regex.V1 | regex.VERBOSE,
)


def normalize_word(word):
    word = unicodedata.normalize("NFC", regex.sub(f"[{INVISIBLE}]", "", word))
    return regex.sub("[’ʼ]", "'", unicodedata.normalize("NFC", word.casefold()))


def tokenize_documents(text, wrapped=False):
    """Split `text` into documents, each a list of sentences, each a list of tokens."""
    documents, line_start, abbreviated = [[[]]], None, None
    for match in TOKEN.finditer(text):
        if match["word"]:
            if len(word := normalize_word(match["word"])) <= 256:
                documents[-1][-1].append(word)
            if regex.fullmatch(ABBREVIATION, match["word"]):
                abbreviated = match.end()
        elif match["stop"]:
            if (match.start(), match["stop"]) != (abbreviated, "."):
                documents[-1].append([])
        else:
            line = text[line_start : match.start()]
            if line_start and regex.fullmatch(f"(?:{SPACE}|{MARK})*", line, regex.V1):
                documents.append([[]])
            elif not wrapped:
                documents[-1].append([])
            line_start = match.end()
    documents = [[sentence for sentence in document if sentence] for document in documents]
    return [document for document in documents if document]


def compute_reference_sums(model, sentences, channel):
    """Compute each word's Random Indexing vector from the formulas."""
    settings = model.settings
    index = {w: model.index_vector(w, channel) for w in {w for words in sentences for w in words}}
    sums = {word: np.zeros(settings.dimensions, np.int64) for word in index}
    window = settings.window if channel == "context" else settings.order_window
    for words in sentences:
        for position, focus in enumerate(words):
            for j in range(max(-window, -position), min(window, len(words) - position - 1) + 1):
                other = words[position + j]
                if j and channel == "order":
                    sums[focus] += np.roll(
                        index[other], j if settings.order == "position" else np.sign(j)
                    )
                elif j and other not in settings.stop_words:
                    weight = window - abs(j) + 1 if settings.weights == "linear" else 1
                    sums[focus] += weight * index[other]
    return sums


def generate_sentences(seed, count=60, words=40, longest=15):
    """Generate sentences of Zipf-distributed words, some of them non-ASCII."""
    rng = random.Random(seed)
    vocabulary = [f"{rng.choice(['w', 'ö', 'ж', 'longerword'])}{n}" for n in range(words)]
    ranks = np.cumsum(1 / np.arange(1, words + 1)).tolist()
    return [
        rng.choices(vocabulary, cum_weights=ranks, k=rng.randint(1, longest)) for _ in range(count)
    ]


def join_sentences(sentences):
    return "".join(" ".join(words) + "\n" for words in sentences)
