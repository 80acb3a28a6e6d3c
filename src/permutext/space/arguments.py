"""Validation of the lists and ranges that queries take."""

from collections.abc import Iterable, Mapping

from permutext.errors import SettingError
from permutext.io.frames import Frame, unwrap_column


def require_list[T](name: str, items: Iterable[T] | Frame) -> list[T]:
    """Convert the argument `name` to a list. A frame gives its column of items."""
    if isinstance(items, str):
        raise SettingError(f"{name} must be a list, such as [{items[:40]!r}], not one string.")
    return list(unwrap_column(name, items))


def require_texts[T](name: str, texts: Iterable[T] | Frame) -> list[T]:
    """Apply `require_list`, but reject a mapping, whose keys would be taken for the texts."""
    if isinstance(texts, Mapping):
        raise SettingError(f"{name} must be a list, not a mapping. Pass {name}.values().")
    return require_list(name, texts)


def require_bounds[T](name: str, bounds: Iterable[T]) -> tuple[T, T]:
    """Return the argument `name` as a minimum and a maximum."""
    values = list(bounds) if isinstance(bounds, Iterable) else []
    if len(values) != 2:
        raise SettingError(f"{name} must be a pair (minimum, maximum), not {bounds!r:.60}.")
    return values[0], values[1]
