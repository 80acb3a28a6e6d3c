"""Loading models and vectors, and resolving arguments that may be a model, a space or a path."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from permutext.errors import ModelError, PermutextError, SettingError
from permutext.io import model_directory
from permutext.io.model_directory import CorruptModelError, StrPath, Tree
from permutext.models.registry import MODEL_CLASSES, import_model_class
from permutext.runtime.logging import log
from permutext.space.space import Space
from permutext.tokenization.config import CUSTOM_SEGMENTER, Segmenter
from permutext.tokenization.tokenizer import Tokenizer
from permutext.transforms.cache import load_cached_space
from permutext.transforms.config import SpaceConfig, SpaceOptions

if TYPE_CHECKING:  # Models import Numba, which a query on cached vectors must not load.
    from permutext.models.base import Model

MAX_FREE_DISK_FRACTION = 0.25  # that a model's unreduced vectors may take

type ModelSource = Model | Space | StrPath

_OTHER_KINDS = {
    model_directory.INDEX_KIND: "a document index, not a model. Query it with `permutext search`, "
    "or open it with pt.DocumentIndex.load",
    "tensor": "a tensor, not a model. Open it with pt.algebra.Tensor.load",
}


def load(path: StrPath, *, segmenter: Segmenter | None = None) -> Model:
    """Open a saved model, memory-mapped. No code is run from it.

    Args:
        path: The model directory.
        segmenter: The custom segmenter that the model was trained with. It is needed only to
            tokenize more text.

    Returns:
        The model, as an instance of the class that was saved.

    Raises:
        ModelError: If `path` is not a model, is corrupt, or has a newer format version.
    """
    tree = _read_model_tree(path)
    with _translate_manifest_errors(path):
        if segmenter is not None:
            if tree["tokenizer"]["segmenter"] != CUSTOM_SEGMENTER:
                raise ModelError(f"{path} was not trained with a custom segmenter.")
            tree["tokenizer"]["segmenter"] = segmenter
        return import_model_class(tree["kind"]).from_tree(path, tree)


def load_space(path: StrPath, *, encoding: str = "utf-8", **options: Unpack[SpaceOptions]) -> Space:
    """Load the vectors of a model, or those in another tool's file.

    Vectors that a model lacks are built. Its default vectors, and any refined or reduced ones, are
    then cached in its directory if that is writable.

    Args:
        path: A model directory or a vector file.
        encoding: The encoding of the words in a vector file.
        options: As for `Model.space`. A vector file accepts none.

    Returns:
        The space.

    Raises:
        ModelError: If `path` does not exist, or is a corrupt model.
        InputError: If the vector file is malformed.
        SettingError: If the options do not apply to `path`.
    """
    if not Path(path).is_dir():
        return _read_vector_file(path, options, encoding)
    tree = _read_model_tree(path)
    with _translate_manifest_errors(path):
        defaults = SpaceConfig.from_json(tree["view"])
        tokenizer = Tokenizer.from_json(tree["tokenizer"])
    config = defaults.with_overrides(**options)
    with _translate_manifest_errors(path):
        if (space := load_cached_space(tree["cache"], config, tokenizer)) is not None:
            return space
    model = load(path)
    if config.is_cacheable:
        log.info("Building the vectors, which later queries will reuse.")
    space = model.space(**options)
    try:
        if config.is_cacheable:
            model.save(path)
        elif config.cache_key == defaults.cache_key and _can_store_unreduced(path, space):
            model.store_default_space()
            model.save(path)
    except ModelError as error:
        log.info(f"The vectors were not cached. {error}")
    return space


def _can_store_unreduced(path: StrPath, space: Space) -> bool:
    """Return whether `path` is writable, and `space` is within `MAX_FREE_DISK_FRACTION`."""
    max_bytes = space.cosine_index.vectors.size * (4 if space.cosine_index.is_dense else 8)
    free_bytes = shutil.disk_usage(path).free
    return os.access(path, os.W_OK) and max_bytes <= MAX_FREE_DISK_FRACTION * free_bytes


def _read_model_tree(path: StrPath) -> Tree:
    """Read a model's tree, or raise `ModelError` for another kind, such as an index."""
    tree = model_directory.read_tree(path)
    with _translate_manifest_errors(path):
        if tree["kind"] not in MODEL_CLASSES:
            content = _OTHER_KINDS.get(tree["kind"], f"a {tree['kind']!r}, which is not a model")
            raise ModelError(f"{path} holds {content}.")
    return tree


def resolve_source(source: ModelSource) -> Model | Space:
    """Return a model for a model or its directory, and a Space for a Space or a vector file.

    Tell the two results apart with `isinstance(result, Space)`.
    """
    if isinstance(source, str | os.PathLike):
        return load(source) if Path(source).is_dir() else _read_vector_file(source, {})
    if not isinstance(source, Space):
        from permutext.models.base import Model

        if not isinstance(source, Model):
            raise SettingError(
                "Give a model, the path of a model or vector file, or Space(words, vectors), "
                f"not a {type(source).__name__}."
            )
    return source


def resolve_space(source: ModelSource, **options: Unpack[SpaceOptions]) -> Space:
    """Return the vectors of a source. A path goes to `load_space`, which uses cached vectors."""
    if isinstance(source, str | os.PathLike):
        return load_space(source, **options)
    resolved = resolve_source(source)
    if not isinstance(resolved, Space):
        return resolved.space(**options)
    if name := _find_model_only_option(options):
        raise SettingError(f"{name} can be chosen for a model, not for a Space.")
    return resolved


def resolve_order_model(source: ModelSource) -> Model:
    """Return the model of a source, or raise a ModelError if it has no order channel."""
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        raise ModelError(f"{source} is not a model, and a file of vectors has no order channel.")
    if isinstance(model := resolve_source(source), Space):
        raise ModelError("These are plain vectors, which have no order channel.")
    model.resolve_channels("order")
    return model


def inspect_model(path: StrPath) -> Tree:
    """Verify every file of a saved model, and return its `info()`."""
    model_directory.verify_checksums(path)
    return load(path).info()


def modify_saved_model(path: StrPath, modify: Callable[[Model], Model]) -> Model:
    """Replace a saved model by `modify(model)`, holding the directory's write lock."""
    with model_directory.lock_directory(path):
        model = modify(load(path))
        model.save(path, force=True)
    return model


def _find_model_only_option(options: SpaceOptions) -> str | None:
    """Return the name of the first option that plain vectors cannot apply, if any."""
    for name, value in options.items():
        if value is not None and (name, value) != ("spelling", False):
            return name
    return None


def _read_vector_file(path: StrPath, options: SpaceOptions, encoding: str = "utf-8") -> Space:
    from permutext.vector_formats import read_vectors
    from permutext.vector_formats.archives import split_archive_path

    if not split_archive_path(Path(path))[0].exists():
        raise ModelError(f"{path} does not exist.")
    if name := _find_model_only_option(options):
        missing = f"{options['channel']} channel" if name == "channel" else f"choice of {name}"
        raise SettingError(f"{path} is a file of vectors, not a model, so it has no {missing}.")
    return Space.from_word_vectors(read_vectors(path, encoding))


@contextmanager
def _translate_manifest_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = str(error).rstrip(".") if isinstance(error, PermutextError) else repr(error)
        raise CorruptModelError(path, f"its manifest is invalid ({cause})") from error
