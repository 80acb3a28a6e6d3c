"""BEAGLE (Jones & Mewhort 2007): context and order as sums of dense environment vectors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self, Unpack, cast

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import threadpool_limits

from permutext.algebra.hashing import hash_strings
from permutext.algebra.operations import normalize as normalize_vectors
from permutext.algebra.vectors import MAX_SEED
from permutext.errors import InputError, ModelError, SettingError, check_choice, check_range
from permutext.io.model_directory import StrPath, Tree
from permutext.models import counting
from permutext.models.base import Model, ModelOptions, RawVectors
from permutext.models.beagle.accumulation import RowAccumulator
from permutext.models.beagle.bindings import Binding, ConvolutionBinding, PermutationBinding
from permutext.models.beagle.decoding import score_gap
from permutext.models.beagle.order_memory import OrderMemory
from permutext.models.contents import ModelContents
from permutext.models.decoding import GapQuery
from permutext.models.function_words import FUNCTION_WORDS, warn_if_language_differs
from permutext.runtime import limits
from permutext.runtime.limits import get_available_memory
from permutext.runtime.logging import log
from permutext.state.bit_plane_rows import BitPlaneRows
from permutext.state.state import State
from permutext.state.word_table import find_key_indices
from permutext.tokenization.batches import Batch
from permutext.tokenization.normalization import build_word_table, hash_words, normalize_words
from permutext.transforms.config import SpaceConfig

MAX_DIMENSIONS = 1 << 16
MAX_NGRAM = 22  # A token's n-grams are counted in a byte.
FIXED_POINT = 1 << 14  # The root mean square of a stored vector of unit length
BINDINGS: dict[str, type[Binding]] = {
    "convolution": ConvolutionBinding,
    "permutation": PermutationBinding,
}


@dataclass(frozen=True)
class BeagleSettings:
    """The settings that determine BEAGLE's sums."""

    dimensions: int
    max_ngram: int
    binding: str
    context: bool
    normalize: bool
    seed: int
    min_count: int  # Above 1 only in an untrained model of format 1, where it fixes the vocabulary.
    vocabulary: tuple[str, ...] | None
    stop_words: tuple[str, ...] | int  # An int is replaced by words in the counting pass.

    def to_json(self) -> Tree:
        """Return the stored form, whose keys are keywords of the constructor."""
        return {
            "dimensions": self.dimensions,
            "max_ngram": self.max_ngram,
            "binding": self.binding,
            "context": self.context,
            "normalize": self.normalize,
            "seed": self.seed,
            "min_count": self.min_count,
            "vocabulary": self.vocabulary,
            "stop_words": self.stop_words,
        }


class Beagle(Model):
    """Word vectors as sums over sentences (context) and over bound n-grams (order).

    Args:
        dimensions: The length of every vector.
        max_ngram: λ, the longest n-gram, counting the word itself.
        binding: "convolution", or "permutation": Πʲ e(w) for the word at each offset j below λ.
        context: Whether to learn context as well as order.
        normalize: Scale each token's context and order vectors to unit length before adding them.
        seed: Seeds the environment vectors.
        vocabulary: The words that get a row, as a list or a file. By default every word does.
        stop_words: Words left out of the context: a list, a file, "function-words" for those of
            `language`, or a number of the most frequent words, which takes a counting pass.
        options: Any setting of `Tokenizer`, a `tokenizer`, and defaults for `space`. Its
            `min_count` also selects the words that decoding can return.

    Raises:
        SettingError: If a setting is unknown, out of range, or contradicts another.
    """

    kind = "beagle"
    default_space_config = SpaceConfig(refine=False)
    settings: BeagleSettings

    def __init__(
        self,
        dimensions: int = 1024,
        *,
        max_ngram: int = 7,
        binding: str = "convolution",
        context: bool = True,
        normalize: bool = False,
        seed: int = 0,
        vocabulary: StrPath | Iterable[str] | None = None,
        stop_words: counting.StopWords = (),
        **options: Unpack[ModelOptions],
    ) -> None:
        if options.get("min_count") is None and vocabulary is not None:
            options["min_count"] = 1
        super().__init__(**options)
        if vocabulary is not None:
            vocabulary = self.tokenizer.resolve_word_list(vocabulary, "vocabulary", normalize=False)
            if not vocabulary:
                raise SettingError("vocabulary lists no words.")
        self.settings = settings = BeagleSettings(
            check_range("dimensions", dimensions, 2, MAX_DIMENSIONS),
            check_range("max_ngram", max_ngram, 2, MAX_NGRAM),
            check_choice("binding", binding, BINDINGS),
            bool(context),
            bool(normalize),
            check_range("seed", seed, 0, MAX_SEED),
            1,
            vocabulary,
            counting.resolve_stop_words(stop_words, self.tokenizer) if context else (),
        )
        self.channels = ("context", "order") if context else ("order",)
        self._binding = BINDINGS[binding](
            settings.dimensions, settings.max_ngram - 1, settings.seed
        )
        self._target_norm = float(FIXED_POINT * np.sqrt(settings.dimensions)) if normalize else 0.0
        self._bytes_per_word = 4 * self._binding.table_row_bytes + settings.dimensions // 2
        self._uses_function_words = isinstance(stop_words, str) and stop_words == FUNCTION_WORDS
        self._vocabulary_keys: tuple[tuple[str, ...], np.ndarray] = (), np.empty(0, np.int64)

    def _initialize(self, contents: ModelContents | None) -> None:
        super()._initialize(contents)
        self._order_memory: OrderMemory | None = None

    @classmethod
    def from_tree(cls, path: StrPath, tree: Tree) -> Self:
        model = super().from_tree(path, tree)
        model.settings = replace(model.settings, min_count=tree["settings"]["min_count"])
        return model

    def environment_vector(self, word: str) -> np.ndarray:
        """Return the environment vector e(word).

        Args:
            word: Any word, learned or not.

        Returns:
            A float64 vector.
        """
        if (index := self.find_word_index(word)) >= 0:
            key = self.materialize_state().words.keys[[index]]
        else:
            key = hash_strings(
                [word if self.tokenizer.pretokenized else self.tokenizer.normalize(word)]
            )
        return np.asarray(self._binding.generate_vectors(key)[0])

    @property
    def placeholder(self) -> np.ndarray:
        """Φ, which stands for the word being learned in its n-grams."""
        return self._binding.placeholder.copy()

    @property
    def permutations(self) -> tuple[np.ndarray, np.ndarray]:
        """`left, right`: bind(a, b) convolves `a[left]` with `b[right]`."""
        if not isinstance(self._binding, ConvolutionBinding):
            raise ModelError("binding='permutation' uses rotations only, and has no P₁ and P₂.")
        return self._binding.left.indices, self._binding.right.indices

    # Learning

    @property
    def _needs_counting_pass(self) -> bool:
        return self.settings.min_count > 1 or isinstance(self.settings.stop_words, int)

    def _freeze_count_settings(self, counted: State) -> None:
        settings = self.settings
        if isinstance(settings.stop_words, int):
            settings = replace(
                settings,
                stop_words=counting.select_most_frequent(
                    counted, settings.stop_words, self.tokenizer
                ),
            )
        if settings.min_count > 1:
            words = counted.words.take(
                np.flatnonzero(counted.counts >= settings.min_count)
            ).to_strings()
            if not words:
                raise InputError(
                    f"No word occurs {settings.min_count:,} times or more; lower the minimum count."
                )
            settings = replace(settings, min_count=1, vocabulary=tuple(sorted(words)))
        self.settings = settings

    def _is_in_vocabulary(self, word_keys: np.ndarray) -> np.ndarray:
        """Return which keys belong to the vocabulary's words, as typed or normalized."""
        vocabulary = self.settings.vocabulary
        if vocabulary is None:
            return np.ones(len(word_keys), bool)
        if self._vocabulary_keys[0] is not vocabulary:
            typed = build_word_table(vocabulary)
            normalized = hash_words(normalize_words(typed.text, self.tokenizer))
            self._vocabulary_keys = vocabulary, np.sort(np.append(typed.keys, normalized.keys))
        return find_key_indices(self._vocabulary_keys[1], word_keys) >= 0

    def _get_row_mask(self) -> np.ndarray | bool:
        return self.settings.vocabulary is None or self._is_in_vocabulary(
            self.materialize_state().words.keys
        )

    def _explain_missing_vector(self, word: str) -> str:
        return (
            f"it has no vector: it has count {self.count(word):,}, but is not in the model's fixed "
            "vocabulary. A model trained without a vocabulary gives every word a vector"
        )

    def _learn_batch(self, state: State, batch: Batch) -> State:
        if not state.token_count:
            log.info(self._describe_requirements(batch))
            if self._uses_function_words and self.settings.stop_words:
                warn_if_language_differs(batch, self._get_stop_word_mask(batch), self.tokenizer)
        return super()._learn_batch(state, batch)

    def _describe_requirements(self, batch: Batch) -> str:
        """Estimate the memory and disk space that the first batch needs."""
        binding, counts = self._binding, batch.counts[self._is_in_vocabulary(batch.words.keys)]
        token_norm = self._target_norm or binding.unit_norm * np.sqrt(binding.max_term_count / 2)
        # A row has the bits of its largest value, which is about four standard deviations.
        bit_widths = np.log2(8 * token_norm / np.sqrt(binding.dimensions) * counts**0.6)
        row_bytes = bit_widths.sum() * binding.dimensions / 8 * len(self.channels)
        work_bytes = 4 * batch.ids.nbytes + len(batch.words) * binding.table_row_bytes
        peak = limits.RUNTIME_MEMORY + work_bytes + min(row_bytes, get_available_memory() / 4)
        return (
            f"{len(counts):,} of {len(batch.words):,} words get a vector. That needs about "
            f"{peak / 1e6:,.0f} MB of memory, and {max(row_bytes / 1e6, 1):,.0f} MB on disk."
        )

    def _get_stop_word_mask(self, batch: Batch) -> np.ndarray:
        stop_words = cast("tuple[str, ...]", self.settings.stop_words)  # after the counting pass
        return counting.get_stop_word_mask(batch, stop_words, self.tokenizer)

    def _compute_rows(self, batch: Batch, channel: str) -> Iterator[BitPlaneRows]:
        row_mask = self._is_in_vocabulary(batch.words.keys)
        accumulator = RowAccumulator(self._binding, batch, row_mask, self._target_norm)
        if channel == "order":
            return accumulator.iter_order_rows()
        return accumulator.iter_context_rows(self._get_stop_word_mask(batch))

    # Reading

    @property
    def _vector_scale(self) -> float:
        """The factor that converts the sums' fixed-point values to stored coordinates."""
        return float(self._binding.unit_norm / self._target_norm) if self._target_norm else 1.0

    def _read_channel_rows(
        self, channel: str, indices: np.ndarray, dtype: DTypeLike = np.float32
    ) -> np.ndarray:
        rows = self.materialize_state().get_rows(channel, indices)
        stored = rows.to_dense(self.settings.dimensions, dtype)
        if self._target_norm:
            stored *= self._binding.unit_norm / self._target_norm
        return self._binding.to_vectors(stored)

    def _combine_channels(self, parts: list[RawVectors]) -> np.ndarray:
        context, order = map(normalize_vectors, parts)
        return np.asarray(context + order)

    # Decoding

    @property
    def decoding_radius(self) -> int:
        return self._binding.radius

    def score_gap(self, query: GapQuery) -> np.ndarray:
        with threadpool_limits(1, "blas"):  # The blocks of candidates run in parallel.
            return self._score_candidates(query)

    def _score_candidates(self, query: GapQuery) -> np.ndarray:
        state = self.materialize_state()
        if (memory := self._order_memory) is None or memory.state is not state:
            candidates = self.select_word_indices(self.space_config)
            memory = self._order_memory = OrderMemory(self._binding, state, candidates)
        has_rows = self._is_in_vocabulary(state.words.keys[list(query.neighbors.values())])
        # Normalizing divides each of a token's terms by about the square root of their number.
        term_norm = self._binding.max_term_count**0.5 if self._target_norm else 1
        scores = np.zeros(len(state.words))
        scores[memory.indices] = score_gap(
            memory,
            query,
            dict(zip(query.neighbors, has_rows.tolist(), strict=True)),
            term_norm * self._vector_scale,
        )
        return scores

    def explain_empty_gap(self, query: GapQuery) -> str:
        min_count = self.space_config.resolve_min_count(self.tokens)
        return (
            f"no word of the vocabulary (count {min_count:,} or more) matches above the noise of "
            f"{self.settings.dimensions:,} dimensions. The words occurred there rarely or never; "
            "more dimensions, or the default model, decode rarer pairs."
        )
