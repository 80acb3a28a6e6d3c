"""The registry of model classes and presets. A new model needs one entry in each."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Literal, Unpack, overload

from permutext.errors import check_choice

if TYPE_CHECKING:  # Models import Numba, which a query on cached vectors must not load.
    from permutext.models.base import Model
    from permutext.models.beagle.model import Beagle
    from permutext.models.random_indexing import RandomIndexing
    from permutext.models.settings import PresetOptions

MODEL_CLASSES = {
    "random-indexing": "random_indexing.RandomIndexing",
    "hal": "baselines.hal.Hal",
    "lsa": "baselines.lsa.Lsa",
    "pmi": "baselines.pmi.Pmi",
    "ppmi-svd": "baselines.ppmi_svd.PpmiSvd",
    "beagle": "beagle.model.Beagle",
    "items": "items.Items",
}

_CLASSIC_RI: PresetOptions = {
    "dimensions": 2048,
    "nonzeros": 8,
    "window": 2,
    "weights": "flat",
    "refine": False,
}
_BEAGLE: PresetOptions = {"min_count": 5, "stop_words": "function-words", "center": True}

PRESETS: dict[str, tuple[str, PresetOptions]] = {
    "default": ("random-indexing", {}),
    "ri": ("random-indexing", _CLASSIC_RI | {"order_window": 0}),
    "ri-documents": (
        "random-indexing",
        _CLASSIC_RI | {"dimensions": 1800, "contexts": "documents"},
    ),
    "order": ("random-indexing", _CLASSIC_RI | {"window": 0}),
    "direction": ("random-indexing", _CLASSIC_RI | {"window": 0, "order": "direction"}),
    "rpm": ("random-indexing", _CLASSIC_RI | {"stop_words": 87}),
    "hal": ("hal", {}),
    "lsa": ("lsa", {}),
    "pmi": ("pmi", {}),
    "ppmi-svd": ("ppmi-svd", {}),
    "beagle": ("beagle", _BEAGLE),
    "beagle-rp": ("beagle", _BEAGLE | {"binding": "permutation"}),
    "items": ("items", {"items": True}),
}


def import_model_class(kind: str) -> type[Model]:
    """Import and return the class of a kind of model."""
    module_name, _, class_name = MODEL_CLASSES[kind].rpartition(".")
    module = importlib.import_module(f"permutext.models.{module_name}")
    model_class: type[Model] = getattr(module, class_name)
    return model_class


@overload
def preset(
    name: Literal["default", "ri", "ri-documents", "order", "direction", "rpm"],
    **settings: Unpack[PresetOptions],
) -> RandomIndexing: ...
@overload
def preset(name: Literal["beagle", "beagle-rp"], **settings: Unpack[PresetOptions]) -> Beagle: ...
@overload
def preset(name: str, **settings: Unpack[PresetOptions]) -> Model: ...
def preset(name: str, **settings: Unpack[PresetOptions]) -> Model:
    """Create an empty model with named settings.

    Args:
        name: A preset, such as "default", "rpm", "beagle" or "lsa".
        settings: Keywords of the model's constructor, which override the preset's.

    Returns:
        The model.

    Raises:
        SettingError: If the preset or a setting is unknown, or a value is invalid.
    """
    kind, defaults = PRESETS[check_choice("preset", name, PRESETS)]
    if any(settings.get(name) is not None for name in ("refine", "weighting", "reduction")):
        defaults = defaults | {"center": None}  # The caller's method replaces the preset's.
    return import_model_class(kind)(**defaults | settings)  # type: ignore[misc]
