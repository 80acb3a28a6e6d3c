"""A read-only matrix of word vectors, and the queries on it."""

import copy
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from permutext.errors import (
    InputError,
    ModelError,
    SettingError,
    UnknownWordError,
    check_range,
)
from permutext.io.frames import is_frame
from permutext.linalg.int8_matrix import Int8Matrix
from permutext.linalg.normalization import normalize_vector
from permutext.linalg.packed_csr import PackedCsr, pack_csr
from permutext.results import Table, build_match_table
from permutext.runtime.logging import log
from permutext.search.top_k import CosineIndex, Indices, Ranking
from permutext.space.arguments import require_bounds, require_list, require_texts
from permutext.space.subwords import find_subword_neighbors
from permutext.space.text_embedding import TextEmbedder
from permutext.space.token_sequences import (
    Text,
    TokenSequences,
    build_count_matrix,
    count_terms,
    tokenize_texts,
)
from permutext.space.vocabulary import MAX_SUGGESTIONS, Vocabulary, convert_key, convert_keys
from permutext.tokenization.simple_text import split_simple_text
from permutext.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:
    from gensim.models import KeyedVectors
    from numpy.typing import ArrayLike
    from scipy.sparse import csr_array, sparray

    from permutext.vector_formats import WordVectors

type Word = str | int | np.integer
type Query = Word | np.ndarray
type CountRange = tuple[float | None, float | None]


class Space:
    """A read-only matrix of words by dimensions, compared by cosine.

    Ties rank in the order of `words`. A zero vector has a cosine of 0 with every vector, and has
    no neighbors.

    Args:
        words: The word of each row. An integer stands for its decimal string, also in queries.
        vectors: An array or a SciPy sparse matrix with one row for each word. It is never
            modified, and is not copied if its dtype is float32.
        counts: The corpus frequency of each word, if known.
        tokenizer: Normalizes query words and splits texts. Defaults to `Tokenizer()`.
        description: Metadata on how the vectors were built.
        weights: The weight of each word in `embed_texts`. Defaults to a function of `counts`.

    Raises:
        SettingError: A word is neither a string nor an integer; `vectors`, `counts` or `weights`
            does not have one row for each word; or a count or weight is negative or not finite.
    """

    def __init__(
        self,
        words: Iterable[Word],
        vectors: ArrayLike | sparray | Int8Matrix | PackedCsr,
        *,
        counts: ArrayLike | None = None,
        tokenizer: Tokenizer | None = None,
        description: Mapping[str, object] | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        self.words = convert_keys(require_list("words", words))
        matrix = (
            vectors if isinstance(vectors, Int8Matrix | PackedCsr) else _as_float32_matrix(vectors)
        )
        self.counts = None if counts is None else np.asarray(counts)
        self.weights = None if weights is None else np.asarray(weights)
        self.description: dict[str, Any] = dict(description or {})
        self.tokenizer = tokenizer or Tokenizer()
        if matrix.ndim != 2 or matrix.shape[0] != len(self):
            raise SettingError(
                f"vectors must have a row for each of the {len(self):,} words, "
                f"not the shape {matrix.shape}."
            )
        _validate_word_values("counts", self.counts, len(self))
        _validate_word_values("weights", self.weights, len(self))
        self._vocabulary = Vocabulary(self.words, self.tokenizer)
        self.cosine_index = CosineIndex(matrix)

    @cached_property
    def vectors(self) -> Any:
        """The read-only float32 array or `csr_array`. Int8 vectors are dequantized into it."""
        matrix = self.cosine_index.vectors
        return _as_float32_matrix(matrix[:]) if isinstance(matrix, Int8Matrix) else matrix

    @property
    def dimensions(self) -> int:
        """The length of each vector."""
        return self.cosine_index.column_count

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        try:
            return self._vocabulary.find_index(word) is not None
        except SettingError:
            return False

    def __getitem__(self, words: Word | Iterable[Word]) -> np.ndarray:
        """Return a copy of a word's vector, or a matrix with a row for each word of a list."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.cosine_index.get_rows([self.index(words)])[0]
        return self.cosine_index.get_rows(list(map(self.index, require_list("words", words))))

    def __repr__(self) -> str:
        details = "".join(f", {name}={value}" for name, value in self.description.items())
        return f"<Space of {len(self):,} words by {self.dimensions:,} dimensions{details}>"

    def find_index(self, word: Word) -> int | None:
        """Return the row index of `word` as `index` does, or None if it is unknown."""
        return self._vocabulary.find_index(word)

    def index(self, word: Word) -> int:
        """Look up the row of a word.

        Args:
            word: The word, which is tried as typed and then in any other case, unless the
                tokenizer has `keep_case`.

        Returns:
            Its index in `words` and `vectors`.

        Raises:
            UnknownWordError: The word has no vector.
        """
        index = self.find_index(word)
        if index is None:
            min_count = self.description.get("min_count") or 1
            reason = f"not seen, or seen less often than the minimum count of {min_count:,}"
            word, reason = convert_key(word), reason if min_count > 1 else ""
            similar = UnknownWordError.from_vocabulary(word, self.words).suggestions
            suggestions = dict.fromkeys(self._vocabulary.find_annotated_keys(word) + similar)
            raise UnknownWordError(word, list(suggestions)[:MAX_SUGGESTIONS], reason)
        return index

    def guess(self, word: Word) -> np.ndarray:
        """Estimate a vector from spelling alone, for a word that has none.

        Args:
            word: Any word.

        Returns:
            The weighted mean of the words that share its character 4-grams, with unit norm.

        Raises:
            ModelError: The vectors are sparse.
            UnknownWordError: No known word has a similar spelling.
        """
        if not self.cosine_index.is_dense:
            raise ModelError("Guessing from spelling needs dense vectors; use the refined space.")
        normalized = self.tokenizer.normalize(word := convert_key(word))
        indices, weights = find_subword_neighbors(normalized, self.words, self.counts)
        vector = (weights[:, None] * self.get_unit_vectors(indices)).sum(axis=0)
        if not vector.any():
            reason = "no known word is spelled enough like it for a guess"
            raise UnknownWordError(word, reason=reason)
        return normalize_vector(vector).astype(np.float32)

    def get_unit_vectors(self, indices: Indices) -> np.ndarray:
        """Return the rows at `indices` as dense float32 vectors with unit norm."""
        return self.cosine_index.get_unit_rows(indices).astype(np.float32)

    def compute_cosines(self, first: Indices, second: Indices) -> np.ndarray:
        """Return the cosine of rows `first[i]` and `second[i]`, for each i."""
        return self.cosine_index.compute_cosines(first, second)

    def similarity(self, first: Word, second: Word) -> float:
        """Compare two words.

        Args:
            first: A word.
            second: Another word.

        Returns:
            The cosine of their vectors.

        Raises:
            UnknownWordError: A word has no vector.
        """
        return float(self.compute_cosines([self.index(first)], [self.index(second)])[0])

    def neighbors(
        self,
        word: Query | None = None,
        n: int = 10,
        *,
        positive: Query | Iterable[Query] = (),
        negative: Query | Iterable[Query] = (),
        exclude: Iterable[Word] = (),
        among: Iterable[Word] | None = None,
        frequency: CountRange | None = None,
    ) -> Table:
        """Find the words nearest to a word, a vector, or a sum of several.

        The words of the query are left out of the result.

        Args:
            word: A word or a vector.
            n: The number of neighbors.
            positive: Words or vectors to add. A word has unit norm, and a vector keeps its own.
            negative: Words or vectors to subtract.
            exclude: Other words to leave out of the result. Unknown ones are ignored.
            among: The candidate words. Defaults to all words.
            frequency: The minimum and maximum count of a candidate; None is no bound.

        Returns:
            Rows of `word` and `score`, by descending cosine.

        Raises:
            UnknownWordError: A word of the query has no vector.
            SettingError: The query is empty, or a vector has the wrong shape or is not finite.
            ModelError: `frequency` is given and the space has no counts.
        """
        n, allowed = check_range("n", n, 1), self.build_candidate_mask(among, frequency, exclude)
        terms: list[tuple[Query, int]] = [] if word is None else [(word, 1)]
        terms += [(term, 1) for term in _list_query_terms("positive", positive)]
        terms += [(term, -1) for term in _list_query_terms("negative", negative)]
        if not terms:
            raise SettingError("neighbors needs a word, a vector, or positive or negative words.")
        if len(terms) == 1 and isinstance(word, str | int | np.integer):
            rankings = self.cosine_index.iter_neighbors([self.index(word)], n, allowed)
            return self._build_table(next(rankings))
        query, query_rows = np.zeros(self.dimensions), []
        for term, sign in terms:
            if isinstance(term, str | int | np.integer):
                query_rows.append(self.index(term))
                query += sign * self.cosine_index.get_unit_rows(query_rows[-1:])[0]
            else:
                query += sign * self._validate_vector(term)
        return self._build_table(self.cosine_index.find_nearest(query, n, query_rows, allowed))

    def _validate_vector(self, value: object) -> np.ndarray:
        vector = np.asarray(value)
        is_numeric = vector.dtype.kind in "iuf" and np.isfinite(vector).all()
        if not is_numeric or vector.shape != (self.dimensions,):
            raise SettingError(
                f"neighbors takes one word, or a vector of {self.dimensions:,} finite numbers. "
                "For the sum of several words, use positive=; for each of them, neighbors_many."
            )
        return vector.astype(np.float64)

    def neighbors_many(
        self,
        words: Iterable[Word],
        n: int = 10,
        *,
        exclude: Iterable[Word] = (),
        among: Iterable[Word] | None = None,
        frequency: CountRange | None = None,
        guess: bool = False,
    ) -> list[Table]:
        """Find the neighbors of many words in batches, which is faster than one at a time.

        Args:
            words: The query words.
            n: The number of neighbors of each.
            exclude: Words to leave out of every result. Unknown ones are ignored.
            among: The candidate words. Defaults to all words.
            frequency: The minimum and maximum count of a candidate; None is no bound.
            guess: Estimate an unknown word's vector from its spelling, and log a warning.

        Returns:
            The result of `neighbors` for each word.

        Raises:
            UnknownWordError: A word has no vector.
            ModelError: `frequency` is given and the space has no counts.
        """
        n, allowed = check_range("n", n, 1), self.build_candidate_mask(among, frequency, exclude)
        queries = convert_keys(require_list("words", words))
        guessed = {word: self.guess(word) for word in queries if guess and word not in self}
        for word in guessed:
            log.warning("%r is unknown, so its vector is a guess from its spelling.", word)
        indices = [self.index(word) for word in queries if word not in guessed]
        rankings = self.cosine_index.iter_neighbors(indices, n, allowed)
        return [
            self._build_table(
                self.cosine_index.find_nearest(guessed[word], n, allowed=allowed)
                if word in guessed
                else next(rankings)
            )
            for word in queries
        ]

    def analogy(self, a: Word, b: Word, c: Word, n: int = 10) -> Table:
        """Complete the analogy "`a` is to `b` as `c` is to ?" by 3CosAdd.

        Args:
            a: The first word of the example pair.
            b: The second word of the example pair.
            c: The first word of the pair to complete.
            n: The number of answers.

        Returns:
            Rows of `word` and `score`: the other words nearest to b - a + c, of unit vectors.

        Raises:
            UnknownWordError: A word has no vector.
        """
        indices = [self.index(word) for word in (a, b, c)]
        units = self.cosine_index.get_unit_rows(indices)
        query, n = units[1] - units[0] + units[2], check_range("n", n, 1)
        return self._build_table(self.cosine_index.find_nearest(query, n, skip=indices))

    def solve_analogies(self, a: Indices, b: Indices, c: Indices) -> np.ndarray:
        """Return the row index of the best answer to each analogy of row indices, or -1."""
        return self.cosine_index.solve_analogies(np.column_stack([a, b, c]).astype(np.intp))

    def embed_texts(
        self,
        texts: Iterable[Text],
        *,
        weighting: str = "frequency",
        normalize: bool = True,
        spelling: bool = False,
    ) -> np.ndarray:
        """Embed each text as the weighted sum of its words' unit vectors.

        Unknown words are left out, so a text without a known word is a row of zeros.

        Args:
            texts: Strings, which are tokenized as in training, or lists of tokens.
            weighting: "frequency" weights a word with relative frequency p by 0.001 / (0.001 + p),
                or by `weights` if the space has them. Without `counts`, p is estimated from the
                order of `words`; if they are not ordered by frequency, a warning is logged and
                every word has weight 1, as with "sum".
            normalize: Scale each row to unit norm.
            spelling: Whiten the word vectors and add each token's character n-grams, so that
                unknown words and similar spellings match too. This suits duplicate and paraphrase
                detection. Compare such vectors only with each other.

        Returns:
            A dense float32 matrix with one row for each text.

        Raises:
            InputError: A text is neither a string nor a list of tokens.
            SettingError: `texts` is a single string or a mapping, or `weighting` is unknown.
            ModelError: `spelling` is set and the vectors are sparse.
        """
        if spelling:
            words, counts = count_terms(self.tokenize_texts(texts))
            rows, forms = self.find_indices(words), list(map(self.tokenizer.normalize, words))
            return self.embedder.embed_with_spelling(counts, forms, rows, weighting, normalize)
        if len(texts := require_texts("texts", texts)) == 1 and self.cosine_index.is_dense:
            words = split_simple_text(texts[0], self._lookup_tokenizer) or next(
                iter(self.tokenize_texts(texts))
            )
            return self.embedder.embed_text(self.find_indices(words), weighting, normalize)
        vectors: Any = self.embedder.embed_counts(self.count_words(texts), weighting, normalize)
        return vectors if self.cosine_index.is_dense else vectors.toarray()

    @cached_property
    def embedder(self) -> TextEmbedder:
        """The implementation of `embed_texts`, for callers that have already counted words."""
        return TextEmbedder(self.words, self.vectors, self.cosine_index, self.counts, self.weights)

    @property
    def _lookup_tokenizer(self) -> Tokenizer:
        if self._vocabulary.is_normalized or self.tokenizer.phrases:
            return self.tokenizer
        return replace(self.tokenizer, keep_case=True)

    def tokenize_texts(self, texts: Iterable[Text]) -> TokenSequences:
        """Tokenize `texts` for lookup in this space, keeping their case if its words have case."""
        return tokenize_texts(self._lookup_tokenizer, require_texts("texts", texts))

    def find_indices(self, words: Iterable[Word]) -> np.ndarray:
        """Return the row index of each word, or -1 if it is unknown."""
        indices = map(self._vocabulary.find_index, words)
        return np.fromiter((-1 if index is None else index for index in indices), np.intp)

    def count_words(self, texts: Iterable[Text]) -> csr_array:
        """Return the count of each of this space's words (columns) in each text (rows)."""
        tokens = self.tokenize_texts(texts)
        return tokens.count_tokens(self.find_indices(tokens.words), len(self))

    def embed_rows(
        self, bags: Sequence[Sequence[int]], weighting: str = "frequency"
    ) -> np.ndarray | csr_array:
        """Return the unnormalized vectors of texts that are given as lists of row indices."""
        rows = np.fromiter(chain.from_iterable(bags), np.int32)
        counts = build_count_matrix(rows, np.cumsum([0, *map(len, bags)]), len(self))
        counts.sum_duplicates()
        return self.embedder.embed_counts(counts, weighting, normalize=False)

    def build_candidate_mask(
        self,
        among: Iterable[Word] | None = None,
        frequency: CountRange | None = None,
        exclude: Iterable[Word] = (),
    ) -> np.ndarray | None:
        """Return a mask of the rows that pass the filters of `neighbors`; None for all rows."""
        excluded = self.find_indices(require_list("exclude", exclude))
        if among is None and frequency is None and not len(excluded):
            return None
        mask = np.full(len(self), among is None)
        if among is not None:
            candidates = self.find_indices(require_list("among", among))
            mask[candidates[candidates >= 0]] = True
        mask[excluded[excluded >= 0]] = False
        if frequency is not None:
            counts = self.require_counts()
            low, high = require_bounds("frequency", frequency)
            low, high = low or 0, np.inf if high is None else high
            if not low <= high:
                raise SettingError(f"The frequency range from {low:g} to {high:g} is empty.")
            mask &= (low <= counts) & (counts <= high)
        return mask

    def require_counts(self) -> np.ndarray:
        """Return `counts`, or raise `ModelError` if the space has none."""
        if self.counts is None:
            raise ModelError(
                "These vectors have no word counts. Provide a frequency table: "
                "--frequencies FILE, or space.with_counts(...) in Python."
            )
        return self.counts

    def with_counts(self, counts: Mapping[str, float]) -> Self:
        """Attach word counts, such as frequency norms.

        Args:
            counts: The count of each word. A word that is missing from it has a count of 0.

        Returns:
            A space that shares these vectors and has the new counts.

        Raises:
            SettingError: A count is negative or not finite, or no counted word is in the space.
        """
        if is_frame(counts):
            raise SettingError(
                'counts must be a mapping, such as dict(zip(df["word"], df["count"])).'
            )
        space = copy.copy(self)
        vars(space).pop("embedder", None)
        space.counts = np.zeros(len(self))
        for word, count in counts.items():
            if not (isinstance(count, Real) and 0 <= count < np.inf):
                raise SettingError(f"The count of {word!r} must be 0 or more, not {count!r}.")
            if (index := self.find_index(word)) is not None:
                space.counts[index] += count
        if not space.counts.any():
            raise SettingError("None of the words in counts is in this space.")
        return space

    def with_weights(self, weights: ArrayLike) -> Space:
        """Return a space that shares these vectors, with `weights` for `embed_texts`."""
        return Space(
            self.words,
            self.vectors,
            counts=self.counts,
            tokenizer=self.tokenizer,
            description=self.description,
            weights=weights,
        )

    def _resolve_indices(self, selection: slice | Iterable[int]) -> np.ndarray:
        if not isinstance(selection, slice | np.ndarray):
            selection = list(selection)
        try:
            return np.arange(len(self))[selection]
        except IndexError as error:
            raise SettingError(
                f"indices must be a slice, a mask, or row indices below {len(self):,}. For words, "
                "pass map(space.index, words)."
            ) from error

    def subset(self, indices: slice | Iterable[int]) -> Space:
        """Select rows.

        Args:
            indices: A slice, a boolean mask, or row indices in the order that they should have.

        Returns:
            A space of those rows.

        Raises:
            SettingError: An index is not an integer, or is out of range.
        """
        indices = self._resolve_indices(indices)
        return Space(
            [self.words[index] for index in indices.tolist()],
            self.cosine_index.vectors[indices],
            counts=None if self.counts is None else self.counts[indices],
            weights=None if self.weights is None else self.weights[indices],
            tokenizer=self.tokenizer,
            description=self.description,
        )

    def export(
        self, path: str | os.PathLike[str], format: str | None = None, *, force: bool = False
    ) -> None:
        """Write the vectors atomically, in another tool's format.

        Args:
            path: The output path.
            format: "word2vec" (.vec), "word2vec-binary" (.bin), "glove" (.txt), "csv", "npz",
                "int8", or "projector" (a directory for TensorBoard). Defaults to the format of the
                suffix. A further suffix such as .gz compresses the file.
            force: Replace an existing file.

        Raises:
            SettingError: The format is unknown or cannot represent this space, or `path` exists.
        """
        from permutext.vector_formats import write_vectors

        write_vectors(self.to_word_vectors(), path, format, force)

    def to_gensim(self) -> KeyedVectors:
        """Convert the space for gensim.

        Returns:
            A copy of the vectors as `KeyedVectors`.

        Raises:
            MissingExtraError: gensim is not installed.
        """
        from permutext.vector_formats.keyed_vectors import build_keyed_vectors

        return build_keyed_vectors(self.to_word_vectors())

    def to_word_vectors(self) -> WordVectors:
        """Return the words, arrays and metadata that a vector format writes."""
        from permutext.vector_formats import WordVectors

        metadata = {"description": self.description, "tokenizer": self.tokenizer.to_json()}
        return WordVectors(self.words, self.vectors, self.counts, metadata)

    @classmethod
    def from_word_vectors(cls, data: WordVectors) -> Self:
        """Build a space from the content of a vector file."""
        try:
            stored = data.metadata.get("tokenizer")
            tokenizer = Tokenizer.from_json(stored) if stored else None
            description = dict(data.metadata.get("description") or {})
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"The metadata of this vector file is corrupt: {error!r}.") from error
        return cls(
            data.words,
            data.vectors,
            counts=data.counts,
            tokenizer=tokenizer,
            description=description,
        )

    def _build_table(self, ranking: Ranking) -> Table:
        indices, scores = ranking
        words = [self.words[index] for index in indices.tolist()]
        return build_match_table(words, scores.tolist())

    def to_arrays(self, *, packed: bool = False) -> dict[str, np.ndarray]:
        """Serialize the space as named arrays, for `from_arrays`; if `packed`, in narrow types."""
        encoded_words = json.dumps(self.words, separators=(",", ":")).encode()
        arrays = {
            "words": np.frombuffer(encoded_words, np.uint8),
            "scales": self.cosine_index.inverse_norms,
        }
        if self.counts is not None:
            arrays["counts"] = self.counts
        if self.weights is not None:
            arrays["weights"] = self.weights
        if packed and isinstance(matrix := self.cosine_index.matrix, Int8Matrix):
            return arrays | {"codes": matrix.codes, "steps": matrix.steps}
        if self.cosine_index.is_dense:
            return arrays | {"vectors": self.vectors}
        if packed:
            return arrays | pack_csr(self.vectors)
        csr_arrays = {name: getattr(self.vectors, name) for name in ("data", "indices", "indptr")}
        return arrays | csr_arrays | {"shape": np.array(self.vectors.shape)}

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, np.ndarray],
        tokenizer: Tokenizer | None = None,
        description: Mapping[str, object] | None = None,
    ) -> Self:
        """Deserialize the result of `to_arrays`, without reading memory-mapped vectors."""
        vectors: np.ndarray | csr_array | Int8Matrix | PackedCsr
        if "codes" in arrays:
            vectors = Int8Matrix(arrays["codes"], arrays["steps"], arrays["scales"])
        else:
            vectors = PackedCsr(arrays) if "data.codes" in arrays else extract_vectors(arrays)
        space = cls(
            json.loads(arrays["words"].tobytes()),
            vectors,
            counts=arrays.get("counts"),
            weights=arrays.get("weights"),
            tokenizer=tokenizer,
            description=description,
        )
        space._set_inverse_norms(np.asarray(arrays["scales"]))
        return space

    def _set_inverse_norms(self, inverse_norms: np.ndarray) -> None:
        self.cosine_index.inverse_norms = inverse_norms


def extract_vectors(arrays: Mapping[str, np.ndarray]) -> np.ndarray | csr_array:
    """Return the dense or sparse vectors in the result of `Space.to_arrays`."""
    if "vectors" in arrays:
        return arrays["vectors"]
    from scipy.sparse import csr_array

    csr_arrays = arrays["data"], arrays["indices"], arrays["indptr"]
    return csr_array(csr_arrays, shape=tuple(arrays["shape"]))


def _validate_word_values(name: str, values: np.ndarray | None, word_count: int) -> None:
    """Raise `SettingError` unless `values` is None, or has a number from 0 for each word."""
    if values is None:
        return
    if values.shape != (word_count,):
        raise SettingError(
            f"{name} must have a number for each of the {word_count:,} words, "
            f"not the shape {values.shape}."
        )
    if values.dtype.kind not in "biuf" or not (np.isfinite(values) & (values >= 0)).all():
        raise SettingError(f"{name} must be finite numbers of 0 or more.")


def _list_query_terms(name: str, terms: Query | Iterable[Query]) -> list[Query]:
    """Convert `positive` or `negative` to a list. One word or vector is a list of one."""
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    if is_vector or isinstance(terms, str) or not isinstance(terms, Iterable):
        return [cast("Query", terms)]
    return require_list(name, terms)


def _as_float32_matrix(vectors: ArrayLike | sparray) -> np.ndarray | csr_array:
    """Return a canonical `csr_array` or a read-only array, without modifying `vectors`."""
    if hasattr(vectors, "tocsr"):
        from scipy.sparse import csr_array

        matrix = csr_array(vectors, dtype=np.float32)
        if not matrix.has_canonical_format:  # An entry may be stored twice.
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix
    try:
        view = np.ascontiguousarray(vectors, np.float32).view()
    except (TypeError, ValueError) as error:
        raise SettingError(f"vectors must be rows of numbers, all of one length: {error}") from None
    view.flags.writeable = False
    return view
