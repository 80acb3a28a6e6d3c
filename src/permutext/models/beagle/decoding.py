"""Decoding BEAGLE's order vectors: which words fill a gap.

Each term of the phrase (an n-gram that contains the gap, or one rotated word) is stored in the
order vector of every word in it. Resonance reads it from the candidates' vectors, and decoding from
those of the phrase's words. Each reading is an estimate of the term's count with a known error.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from permutext.algebra.operations import normalize
from permutext.linalg.dice import compute_dice
from permutext.models.beagle.bindings import Phrase, Term
from permutext.models.beagle.order_memory import OrderMemory
from permutext.models.decoding import GapQuery

MIN_Z_SCORE = 3.5  # A match needs this many standard errors, however probable it is a priori.
MIN_PROBABILITY = 0.95  # The posterior probability at which a term counts as present
MAX_WHITENING_SHIFT = 4.0  # Raw standard errors; beyond it, whitening has removed the term itself.
PRIOR_LOG_RANGE = 4.0  # A count of x or more has prior probability expected / (this · x).
EXTENSION_PROBABILITY = 0.3  # The prior share of an n-gram's occurrences that a given word extends


class Estimate(NamedTuple):
    """A term's count with each candidate in the gap."""

    counts: np.ndarray  # (candidates,)
    errors: np.ndarray  # (candidates,) standard errors


class Evidence(NamedTuple):
    """What one method reads."""

    estimates: dict[Term, list[Estimate]]
    cosines: np.ndarray  # (candidates,): the papers' score


def score_gap(
    memory: OrderMemory, query: GapQuery, has_row: Mapping[int, bool], count_scale: float
) -> np.ndarray:
    """Return the score of each of `memory.indices` in the gap; 0 for a match at the noise level.

    `has_row` says which offsets' words have order vectors, and `count_scale` converts a dot product
    to a count.
    """
    binding, state = memory.binding, memory.state
    keys = state.words.keys[list(query.neighbors.values())]
    phrase = dict(zip(query.neighbors, binding.generate_vectors(keys), strict=True))
    terms = binding.list_terms(query.neighbors)
    readable = {offset: index for offset, index in query.neighbors.items() if has_row[offset]}
    evidence = []
    if query.method != "decoding":
        evidence.append(_read_by_resonance(memory, phrase, terms))
    if query.method != "resonance" and readable:
        evidence.append(_read_by_decoding(memory, phrase, terms, readable))
    if not evidence:
        return np.zeros(len(memory.indices))

    candidate_counts = state.counts[memory.indices].astype(np.float32)
    word_counts = {offset: float(state.counts[index]) for offset, index in query.neighbors.items()}
    counts: dict[Term, np.ndarray] = {(): candidate_counts}
    is_significant: dict[Term, np.ndarray] = {}
    for term in terms:
        estimates = [estimate for source in evidence for estimate in source.estimates[term]]
        expected = _predict_counts(term, counts, word_counts, state.token_count)
        limits = np.minimum(candidate_counts, min(word_counts[offset] for offset in term))
        counts[term], is_significant[term] = _compute_posterior(
            _pool_estimates(estimates, count_scale), expected, limits
        )
        is_significant[term] &= counts[term] >= query.min_count - 0.5

    dice = [
        _compute_term_dice(counts[term], candidate_counts, [word_counts[offset] for offset in term])
        for term in _select_longest(terms)
    ]
    scores = np.exp(np.log(np.clip(dice, 1e-30, 1)).mean(axis=0))
    scores *= np.any(list(is_significant.values()), axis=0)
    # A word is listed only if it matches as much of the phrase as the best word does.
    best = scores.argmax()
    for term in _select_longest([term for term in terms if is_significant[term][best]]):
        scores *= is_significant[term]
    if query.ranking == "association":
        return np.asarray(scores)
    cosines = [source.cosines for source in evidence]
    # As in the papers, the cosine for a single offset is that of decoding.
    return np.asarray((scores > 0) * (cosines[-1] if query.is_offset else np.mean(cosines, axis=0)))


def _read_by_resonance(memory: OrderMemory, phrase: Phrase, terms: Sequence[Term]) -> Evidence:
    """Match each term, with Φ in the gap, against the candidates' order vectors."""
    probes = np.array([memory.binding.encode_term(phrase, term) for term in terms])
    whitened = memory.whiten(probes)
    raw_dots, whitened_dots = np.split(memory.match_memories(np.vstack([probes, whitened])), 2)
    raw_gains = np.vecdot(probes, probes).clip(1e-6).tolist()
    gains, dimensions = np.vecdot(probes, whitened).clip(1e-6).tolist(), probes.shape[1]
    estimates = {}
    for i, term in enumerate(terms):
        raw = Estimate(
            raw_dots[i] / raw_gains[i], memory.norms / (dimensions * raw_gains[i]) ** 0.5
        )
        errors = memory.whitened_norms / (dimensions * gains[i]) ** 0.5
        estimates[term] = [_select_estimate(raw, Estimate(whitened_dots[i] / gains[i], errors))]
    probe_norm = max(float(np.linalg.norm(probes.sum(axis=0))), 1e-6)
    return Evidence(estimates, raw_dots.sum(axis=0) / (memory.norms * probe_norm))


def _read_by_decoding(
    memory: OrderMemory, phrase: Phrase, terms: Sequence[Term], words: Mapping[int, int]
) -> Evidence:
    """Unbind each term from its words' order vectors, and match it against the candidates' e(w)."""
    raw = memory.read_vectors(np.array(list(words.values())))
    whitened = memory.whiten(raw)
    readings = [(term, row, focus) for term in terms for row, focus in enumerate(words)]
    readings = [reading for reading in readings if reading[2] in reading[0]]
    probes = np.array(
        [
            memory.binding.decode_term(phrase, term, focus, vectors[row])
            for vectors in (raw, whitened)
            for term, row, focus in readings
        ]
    )
    dots = memory.match_environment(probes) / memory.environment_norms
    raw_dots, whitened_dots = np.split(dots, 2)
    raw_norms = np.linalg.norm(raw, axis=1).clip(1e-6)
    gain, dimensions = memory.whitening_gain, raw.shape[1]
    raw_errors = (raw_norms / dimensions**0.5).astype(np.float32)
    errors = np.sqrt(np.vecdot(raw, whitened).clip(1e-12) / (dimensions * gain), dtype=np.float32)
    estimates: dict[Term, list[Estimate]] = {term: [] for term in terms}
    for i, (term, row, _) in enumerate(readings):
        whitened_estimate = Estimate(whitened_dots[i] / gain, errors[row])
        estimates[term].append(
            _select_estimate(Estimate(raw_dots[i], raw_errors[row]), whitened_estimate)
        )
    weights = 1 / raw_norms[[row for _, row, _ in readings]]
    probe_norm = max(float(np.linalg.norm(normalize(probes[: len(readings)]).sum(axis=0))), 1e-6)
    return Evidence(estimates, weights @ raw_dots / probe_norm)


def _select_estimate(raw: Estimate, whitened: Estimate) -> Estimate:
    """Return the whitened estimate, unless it is less precise or the raw one contradicts it."""
    use_raw = np.abs(raw.counts - whitened.counts) > MAX_WHITENING_SHIFT * raw.errors
    use_raw |= raw.errors < whitened.errors
    return Estimate(*(np.where(use_raw, a, b) for a, b in zip(raw, whitened, strict=True)))


def _pool_estimates(estimates: Sequence[Estimate], count_scale: float) -> Estimate:
    """Return the inverse-variance weighted mean. Without estimates, its error is very large."""
    weighted_sum, precision = np.zeros(1, np.float32), np.full(1, 1e-30, np.float32)
    for counts, errors in estimates:
        weighted_sum, precision = weighted_sum + counts / errors**2, precision + 1 / errors**2
    return Estimate(count_scale * weighted_sum / precision, count_scale / np.sqrt(precision))


def _predict_counts(
    term: Term,
    counts: Mapping[Term, np.ndarray],
    word_counts: Mapping[int, float],
    token_count: int,
) -> np.ndarray:
    """Return the count of `term` that its shorter terms predict, as in a Markov model."""
    if len(term) == 1:
        return counts[()] * (word_counts[term[0]] / token_count)
    if term[0] < 0 < term[-1]:
        return np.asarray(counts[term[1:]] * counts[term[:-1]] / counts[term[1:-1]])
    shorter, added = (term[1:], term[0]) if term[0] < 0 else (term[:-1], term[-1])
    count_ratio = word_counts[added] / min(word_counts[offset] for offset in shorter)
    return counts[shorter] * (EXTENSION_PROBABILITY * min(count_ratio, 1))


def _compute_posterior(
    estimate: Estimate, expected: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each candidate's posterior mean count, and whether it is above the noise.

    The prior is a spike near zero and a power-law tail, up to `limits`, with mean `expected`.
    """
    counts, errors = estimate
    feasible, scale = counts.clip(0, limits), np.maximum(counts, errors)
    log_likelihood_ratio = feasible * (counts - feasible / 2) / errors**2
    prior_density = np.minimum(expected / scale, 1) / (PRIOR_LOG_RANGE * scale)
    prior_odds = (2 * np.pi) ** 0.5 * errors * prior_density
    log_odds = log_likelihood_ratio + np.log(prior_odds.clip(1e-30))
    probabilities = 1 / (1 + np.exp(-log_odds.clip(-50, 50)))
    spike = np.minimum(expected, np.minimum(errors, limits))
    means = probabilities * feasible + (1 - probabilities) * spike
    return means.clip(1e-9), (probabilities > MIN_PROBABILITY) & (counts > MIN_Z_SCORE * errors)


def _compute_term_dice(
    term_counts: np.ndarray, candidate_counts: np.ndarray, word_counts: Sequence[float]
) -> np.ndarray:
    """Return the Dice coefficient of each candidate and the rarest of a term's `word_counts`.

    Only a part of a candidate's occurrences can be next to the term's other words, so its count is
    scaled by the ratio of the lowest to the highest of `word_counts`.
    """
    scaled_counts = candidate_counts * (min(word_counts) / max(word_counts))
    return compute_dice(term_counts, np.maximum(scaled_counts, term_counts), min(word_counts))


def _select_longest(terms: Sequence[Term]) -> list[Term]:
    """Return the terms that are not part of another."""
    return [term for term in terms if not any(set(term) < set(other) for other in terms)]
