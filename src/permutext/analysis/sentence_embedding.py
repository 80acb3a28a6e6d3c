"""A target's vector in a BEAGLE space, from learning only the sentences that contain it."""

from dataclasses import replace

import numpy as np

from permutext.analysis.tokenized_corpus import Occurrences, TokenizedCorpus
from permutext.linalg.centering import center_rows
from permutext.models.beagle.model import Beagle
from permutext.state.word_table import WordTable
from permutext.tokenization.normalization import build_word_table
from permutext.tokenization.pipeline import TokenizedChunk
from permutext.tokenization.scanner import SENTENCE_END
from permutext.transforms.centering import compute_mean_direction
from permutext.transforms.config import SpaceConfig


def embed_by_learning(
    model: Beagle, corpus: TokenizedCorpus, occurrences: Occurrences, config: SpaceConfig
) -> np.ndarray:
    """Return the vector in the space of `config`, which is raw, centred or refined."""
    name = " ".join(corpus.words.take(occurrences.word_ids).to_strings())
    delta = model.clone_with_state()
    delta.settings = replace(model.settings, vocabulary=(name,))  # Only this row is computed.
    delta.update_tokenized([_extract_sentences(corpus, occurrences, name)], partial=True)
    indices = np.array([delta.find_word_index(name)])
    if not config.step_names:
        return np.asarray(delta.read_raw_vectors(config.channel, indices))[0]
    channels = model.resolve_channels(config.channel)
    sums = {channel: delta.read_raw_vectors(channel, indices) for channel in channels}
    if config.refine:
        basis = model.basis(config.channel, size=config.size, min_count=config.min_count)
        return np.asarray(basis.project(sums)[0])
    source = model.create_row_source(config)
    parts = [center_rows(sums[each], compute_mean_direction(source, each)) for each in channels]
    return np.asarray(np.sum(parts, axis=0)[0])


def _extract_sentences(
    corpus: TokenizedCorpus, occurrences: Occurrences, name: str
) -> TokenizedChunk:
    """Return the sentences of the occurrences, in each of which the target is the word `name`."""
    offsets = corpus.find_boundaries(SENTENCE_END)
    is_selected = np.zeros(len(offsets) - 1, bool)
    is_selected[np.searchsorted(offsets, occurrences.positions, "right") - 1] = True
    positions = np.flatnonzero(np.repeat(is_selected, np.diff(offsets)))
    ids, starts = corpus.ids[positions], np.searchsorted(positions, occurrences.positions)
    ids[starts] = len(corpus.words)
    ids = np.delete(ids, (starts[:, None] + np.arange(1, occurrences.length)).ravel())
    return TokenizedChunk(WordTable.concatenate([corpus.words, build_word_table([name])]), ids)
