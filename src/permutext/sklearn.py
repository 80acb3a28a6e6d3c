"""A scikit-learn transformer from texts to vectors."""

import copy
from collections.abc import Iterable
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from permutext.corpus.reader import wrap_literal_texts
from permutext.errors import InputError, ModelError, check_choice, import_extra
from permutext.loading import ModelSource, resolve_source, resolve_space
from permutext.models.base import Model
from permutext.models.baselines.exact_counts import ExactCounts
from permutext.models.registry import preset
from permutext.retrieval.document_space import fit_document_space, fold_in_words
from permutext.space.space import Space
from permutext.space.text_embedding import TEXT_WEIGHTINGS
from permutext.space.token_sequences import count_terms, tokenize_texts
from permutext.transforms.centering import center_source
from permutext.transforms.config import SpaceOptions
from permutext.transforms.pipeline import PipelineState

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin  # noqa: E402
from sklearn.utils import Tags  # noqa: E402
from sklearn.utils.validation import check_is_fitted  # noqa: E402

__all__ = ["TextVectorizer"]

type Text = str | list[str]


class TextVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns each text, or list of words, into the weighted sum of its words' unit vectors.

    Args:
        model: What `fit` starts from, and never changes: a model, empty or trained, or its path.
            A Space or a file of vectors is used as it is. By default, word vectors are built from
            the contexts of whole texts, unless `channel` or `refine=False` selects a window model.
        learn: Whether fitting adds the texts to the model.
        channel, refine, size, min_count, spelling: As for `model.space`.
        weighting: Weigh frequent words less ("frequency") or all alike ("sum").
        normalize: Scale each text's vector to unit length.

    Attributes:
        space_: The word vectors in use.
        model_: The model with all that it has learned; None if nothing is learned.
        basis_: The basis that `fit` found and `partial_fit` keeps; None if there is none to keep.
    """

    def __init__(
        self,
        model: ModelSource | None = None,
        *,
        learn: bool = True,
        channel: str | None = None,
        refine: bool | None = None,
        size: int | None = None,
        min_count: int | None = None,
        spelling: bool | None = None,
        weighting: str = "frequency",
        normalize: bool = True,
    ) -> None:
        self.model, self.learn = model, learn
        self.channel, self.refine, self.size = channel, refine, size
        self.min_count, self.spelling = min_count, spelling
        self.weighting, self.normalize = weighting, normalize

    def fit(self, X: Iterable[Text], y: object = None) -> Self:
        """Discard earlier state, learn the texts and fit the word vectors.

        Args:
            X: Strings or token lists, in any iterable or a table of one column.
            y: Ignored.

        Returns:
            This vectorizer.

        Raises:
            InputError: A sample is not a text, or the texts contain no words.
            SettingError: A parameter is invalid, or does not apply to `model`.
        """
        texts = _validate_texts(X)
        check_choice("weighting", self.weighting, TEXT_WEIGHTINGS)
        options = SpaceOptions(
            channel=self.channel,
            refine=self.refine,
            size=self.size,
            min_count=self.min_count,
            spelling=self.spelling,
        )
        source = preset("default") if self.model is None else self.model
        if self.learn:
            source = resolve_source(source)
        if not (self.learn and isinstance(source, Model)):
            self.space_, self.model_, self.basis_ = resolve_space(source, **options), None, None
            return self
        model, basis = copy.copy(source).update(wrap_literal_texts(texts)), None
        config = model.space_config.with_overrides(**options)
        # The default minimum count grows with the corpus, which would drop known words.
        model.space_config = config.with_overrides(min_count=config.resolve_min_count(model.tokens))
        if self.model is None and self.channel is None and config.refine:
            words, counts = count_terms(tokenize_texts(model.tokenizer, texts))
            is_frequent = counts.sum(axis=0) >= model.space_config.min_count
            space = fit_document_space(
                words[: np.count_nonzero(is_frequent)],
                counts[:, is_frequent],
                model.tokenizer,
                config.size,
                use_prefixes=self.spelling is not False,
            )
        elif config.center:
            self._mean_directions: dict[str, np.ndarray] | None = None
            space = self._build_centered_space(model)
        else:
            space = model.space()
            basis = model.basis() if config.refine and _has_stable_features(model) else None
        self.space_, self.model_, self.basis_ = space, model, basis
        return self

    def partial_fit(self, X: Iterable[Text], y: object = None) -> Self:
        """Learn more texts, new words included, while every feature keeps its meaning.

        The first call is `fit`, so give it a large and representative batch.

        Args:
            X: As for `fit`.
            y: Ignored.

        Returns:
            This vectorizer.

        Raises:
            ModelError: More text would change the meaning of the model's features.
        """
        if not hasattr(self, "space_"):
            return self.fit(X)
        texts, model = _validate_texts(X), self.model_
        if model is None:
            return self
        if not _has_stable_features(model):
            raise ModelError(
                "This model's features would change meaning with more text. For partial_fit, "
                "use Random Indexing or BEAGLE, raw or refined; or call fit again."
            )
        model.update(wrap_literal_texts(texts))
        if model.space_config.center:
            self.space_ = self._build_centered_space(model)
            return self
        if self.space_.description.get("contexts") != "texts":
            self.space_ = model.space(basis=self.basis_)
            return self
        words, counts = count_terms(tokenize_texts(model.tokenizer, texts))
        min_count = model.space_config.resolve_min_count(model.tokens)
        is_new = [word not in self.space_ and model.count(word) >= min_count for word in words]
        self.space_ = fold_in_words(self.space_, words, counts, np.array(is_new, bool))
        return self

    def _build_centered_space(self, model: Model) -> Space:
        """Centre on the mean that `fit` found, so that words without new text do not move."""
        source = model.create_row_source(model.space_config)
        vectors, self._mean_directions = center_source(source, self._mean_directions)
        return PipelineState(source, model.space_config, vectors).to_space()

    def fit_transform(self, X: Iterable[Text], y: object = None) -> np.ndarray | csr_array:
        """Apply `fit` and then `transform`, reading an iterator or open file only once.

        Args:
            X: As for `fit`.
            y: Ignored.

        Returns:
            The result of `transform`.
        """
        texts = _validate_texts(X)
        return self.fit(texts).transform(texts)

    def transform(self, X: Iterable[Text]) -> np.ndarray | csr_array:
        """Embed texts as `space_.embed_texts` does.

        Args:
            X: As for `fit`.

        Returns:
            A float32 row for each text: zero without known words, and sparse if the space is.

        Raises:
            InputError: A sample is not a text.
        """
        check_is_fitted(self)
        counts = self.space_.count_words(_validate_texts(X))
        return self.space_.embedder.embed_counts(counts, self.weighting, self.normalize)

    @property
    def _n_features_out(self) -> int:
        return self.space_.dimensions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _has_stable_features(model: Model) -> bool:
    """Return whether an update preserves the meaning of the model's columns or basis."""
    return not isinstance(model, ExactCounts) and model.space_config.reduction == "none"


def _validate_texts(X: Iterable[Text]) -> list[Text]:
    """Return the samples as a list. A table must have one column."""
    if isinstance(X, str | bytes | dict) or not hasattr(X, "__iter__"):
        raise InputError(f"X must be a list of texts, not {X!r:.60}.")
    if len(shape := getattr(X, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise InputError(f"X must be one column of texts, not a table of shape {shape}.")
        X = np.asarray(X)[:, 0]
    texts = [text.tolist() if isinstance(text, np.ndarray | np.str_) else text for text in X]
    for index, text in enumerate(texts):
        if not isinstance(text, str | list):
            raise InputError(
                f"Sample {index:,} is {text!r:.60}, not a text or a list of words. "
                'Replace missing texts with "".'
            )
    return texts
