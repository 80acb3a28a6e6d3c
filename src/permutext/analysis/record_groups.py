"""The group of each record of a corpus, from a column or from a list of labels."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from permutext.corpus.reader import Corpus
from permutext.errors import SettingError, check_range
from permutext.io.frames import format_key, unwrap_column
from permutext.tokenization.tokenizer import Tokenizer
from permutext.training.groups import format_period, get_natural_sort_key

type GroupLabels = str | Iterable[object]


class RecordGroups(NamedTuple):
    """The names of the groups in natural order, and each record's index in them, or -1."""

    names: list[str]
    indices: np.ndarray

    def select_groups(self, names: Iterable[object]) -> RecordGroups:
        """Return only the groups `names`, in that order."""
        selected = list(dict.fromkeys(map(str, names)))
        if unknown := set(selected).difference(self.names):
            listed = ", ".join(map(repr, self.names[:20]))
            raise SettingError(f"There is no group {min(unknown)!r}. The groups include {listed}.")
        index_by_name = {name: index for index, name in enumerate(selected)}
        mapping = [index_by_name.get(name, -1) for name in self.names]
        return RecordGroups(selected, np.array([*mapping, -1])[self.indices])


def read_record_groups(
    corpus: Corpus, tokenizer: Tokenizer, by: GroupLabels, period: int | None, record_count: int
) -> RecordGroups:
    """Group the records as `train_by` does. A record with an empty or missing label has none."""
    if isinstance(by, str):
        labels = [document.values[0] for document in corpus.iter_documents(tokenizer, columns=[by])]
    else:
        labels = list(map(format_key, unwrap_column("by", by)))
    if len(labels) != record_count:
        raise SettingError(
            f"by gives {len(labels):,} labels, but the corpus has {record_count:,} records. Give "
            "one label for each file, row or text, and omit the labels of missing texts."
        )
    name_by_label = {label: label for label in dict.fromkeys(labels) if label}
    if period is not None:
        period, column = check_range("period", period, 1), by if isinstance(by, str) else "by"
        name_by_label = {label: format_period(label, period, column) for label in name_by_label}
    names = sorted(set(name_by_label.values()), key=get_natural_sort_key)
    index_by_name = {name: index for index, name in enumerate(names)}
    indices = [index_by_name[name_by_label[label]] if label else -1 for label in labels]
    return RecordGroups(names, np.array(indices, np.intp))
