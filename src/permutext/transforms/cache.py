"""The cache of a model's spaces. Stored entries are opened without reading the learned state."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from permutext.io.model_directory import MappedArray, as_array
from permutext.space.first_order import FirstOrderSpace
from permutext.space.space import Space
from permutext.tokenization.tokenizer import Tokenizer
from permutext.transforms.config import SpaceConfig
from permutext.transforms.pipeline import PipelineState
from permutext.transforms.projection import Projection, project_source
from permutext.transforms.registry import STEPS
from permutext.transforms.row_source import RowSource

if TYPE_CHECKING:
    from permutext.transforms.basis import Basis

MAX_CACHED_SPACES = 4

type NamedArrays = Mapping[str, np.ndarray | MappedArray]
type SourceFactory = Callable[[SpaceConfig], RowSource]


class CacheEntry(TypedDict):
    """The stored form of a space. Its keys are part of the model format."""

    description: dict[str, Any]
    methods: NotRequired[dict[str, int]]  # the version of each step; absent in format 1
    arrays: NamedArrays
    basis: NotRequired[NamedArrays]
    first_order: NotRequired[bool]


def load_cached_space(
    entries: Mapping[str, CacheEntry], config: SpaceConfig, tokenizer: Tokenizer
) -> Space | None:
    """Return the stored space of `config`, or None if there is none from the current methods."""
    entry = entries.get(config.cache_key)
    if entry is None or not _is_current(entry):
        return None
    space_class = FirstOrderSpace if entry.get("first_order") else Space
    return space_class.from_arrays(
        _resolve_arrays(entry["arrays"]), tokenizer, entry["description"]
    )


class SpaceCache:
    """The spaces built from one state.

    Attributes:
        tree: The entries that are saved with the model, by `SpaceConfig.cache_key`.
        projection: The latest projection through a basis. It is never saved, and is the only part
            that remains useful after text is added to the state.
    """

    def __init__(self, projection: Projection | None = None) -> None:
        self.projection = projection
        self.tree: dict[str, CacheEntry] = {}
        self._spaces: dict[str, Space] = {}

    def __reduce__(self) -> tuple[type[SpaceCache], tuple[()]]:
        return SpaceCache, ()

    def get_space(
        self,
        config: SpaceConfig,
        create_source: SourceFactory,
        tokenizer: Tokenizer,
        default_config: SpaceConfig,
        basis: Basis | None = None,
    ) -> Space:
        """Return the space of `config`, building and caching it if necessary.

        The space of `default_config` is never evicted.
        """
        if basis is not None and config.refine:
            return self._project_space(create_source(config), config, basis)
        key = config.cache_key
        if key not in self._spaces:
            space = load_cached_space(self.tree, config, tokenizer)
            if space is None:
                space = self._build_space(create_source(config), config)
            self._spaces[key] = space
            self._evict_spaces(default_config, config)
        return self._spaces[key]

    def get_basis(self, config: SpaceConfig, space: Space) -> Basis:
        """Return the basis of the refined `space` that `get_space` has built without spelling."""
        from permutext.transforms.basis import Basis

        basis = Basis.from_arrays(_resolve_arrays(self.tree[config.cache_key]["basis"]))
        self.projection = Projection(basis, tuple(basis.channels), space)
        return basis

    def store_space(self, config: SpaceConfig, space: Space) -> CacheEntry:
        """Add the space of `config` to the entries that are saved with the model."""
        entry = self.tree[config.cache_key] = CacheEntry(
            description=space.description,
            methods={name: STEPS[name].version for name in config.step_names},
            arrays=space.to_arrays(packed=config.refine or not config.is_cacheable),
        )
        if isinstance(space, FirstOrderSpace):
            entry["first_order"] = True
        return entry

    def get_descriptions(self) -> list[dict[str, Any]]:
        """Return the description of each stored space that the current methods built."""
        return [entry["description"] for entry in self.tree.values() if _is_current(entry)]

    def _project_space(self, source: RowSource, config: SpaceConfig, basis: Basis) -> Space:
        self.projection = projection = project_source(source, config, basis, self.projection)
        if not config.spelling:
            return projection.space
        state = PipelineState(source, config, projection.space.vectors)
        state.run_steps(["spelling"])
        return state.to_space()

    def _build_space(self, source: RowSource, config: SpaceConfig) -> Space:
        state, step_names = PipelineState(source, config), config.step_names
        if "spelling" in step_names:  # The expensive steps before it are cached separately.
            unspelled = replace(config, spelling=False)
            space = load_cached_space(self.tree, unspelled, source.tokenizer)
            state.matrix = (space or self._build_space(source, unspelled)).vectors
            step_names = ["spelling"]
        state.run_steps(step_names)
        space = state.to_space()
        if config.is_cacheable:
            entry = self.store_space(config, space)
            if state.basis is not None:
                entry["basis"] = state.basis.to_arrays()
        return space

    def _evict_spaces(self, *protected: SpaceConfig) -> None:
        """Drop outdated entries, then the oldest ones in excess of `MAX_CACHED_SPACES`."""
        self.tree = {key: entry for key, entry in self.tree.items() if _is_current(entry)}
        protected_keys = {
            replace(config, spelling=spelling).cache_key
            for config in protected
            for spelling in (True, False)
        }
        keys = dict.fromkeys([*self.tree, *self._spaces])
        evictable = [key for key in keys if key not in protected_keys]
        for key in evictable[: max(len(keys) - MAX_CACHED_SPACES, 0)]:
            self.tree.pop(key, None)
            self._spaces.pop(key, None)


def _is_current(entry: CacheEntry) -> bool:
    """Return whether every step that built `entry` still has the version that it had then."""
    methods = (
        entry["methods"] if "methods" in entry else _get_format_1_methods(entry["description"])
    )
    return all(name in STEPS and STEPS[name].version == methods[name] for name in methods)


def _get_format_1_methods(description: Mapping[str, Any]) -> dict[str, int]:
    """Return the steps of an entry that predates method versions. All were at version 1."""
    config = SpaceConfig(
        refine=description["refined"],
        spelling=description["spelling"],
        weighting=description.get("weighting", "none"),
        reduction=description.get("reduction", "none"),
    )
    return dict.fromkeys(config.step_names, 1)


def _resolve_arrays(arrays: NamedArrays) -> dict[str, np.ndarray]:
    return {name: as_array(array) for name, array in arrays.items()}
