"""Recognition of part-of-speech and chunk tags, as evidence that a file is annotated."""

import re
from collections import Counter
from collections.abc import Iterable

_TAG = re.compile(
    # Universal Dependencies
    r"ADJ|ADP|ADV|AUX|C?CONJ|SCONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|PRT"
    # Penn Treebank, Brown, CLAWS and TreeTagger
    r"|(?:NN|NP|JJ|RB|V[BDHMV]|PRP|PP|AJ|AV|AT|CJ|DT|DD|PN|PU|W[DPR]|BE|HV|II|RR|CS|CC)[A-Z\d$]{0,3}"
    r"|IN|TO|MD|CD|RP|EX|POS|PRF|UH|QL|AP|DPS|SENT|[.,:]|``|''"
    # STTS (German), TreeTagger's Romance tag sets, and the Penn Chinese Treebank
    r"|ART|APPR(?:ART)?|ADJ[AD]|NE|KO(?:N|US)|VA[A-Z]{2,3}|CARD|\$[.,(]"
    r"|NOM|NAM|KON|(?:VER|DET|PRO)(?::\w+)?|NR|AD|DE[CG]"
    # IOB and BIOES labels
    r"|O|[BIESLU]-[\w.-]+"
)
# The Peking University tag set, for Chinese
_CHINESE_TAG = re.compile(r"[nvadpmqurcwtf]|n[rstz]|vn|u[a-z]+")


def has_known_tags(tags: Iterable[str], min_distinct: int, is_chinese: bool = False) -> bool:
    """Return whether most of `tags` belong to a known tag set, with enough distinct ones."""
    counts, pattern = Counter(tags), _CHINESE_TAG if is_chinese else _TAG
    known = [count for tag, count in counts.items() if pattern.fullmatch(tag)]
    return len(known) >= min_distinct and sum(known) >= 0.6 * counts.total()
