"""Checking, before a space is built, that the memory limit suffices for it."""

from permutext.errors import SettingError
from permutext.runtime.limits import get_available_memory, get_memory_limit
from permutext.transforms.config import SpaceConfig
from permutext.transforms.registry import STEPS

THREAD_BYTES = 40 * 10**6  # the blocks that one thread is working on
SUBSPACE_MARGIN = 64  # Reductions work in up to this many dimensions more than `size`.


def get_free_bytes(required_bytes: int) -> int:
    """Return the bytes that remain beside `required_bytes`. A quarter is left for the state."""
    return get_available_memory() * 3 // 4 - required_bytes


def require_memory(required_bytes: int, word_count: int) -> int:
    """Return `get_free_bytes(required_bytes)`.

    Raises:
        SettingError: Fewer than `THREAD_BYTES` remain. The message states a sufficient limit.
    """
    free_bytes = get_free_bytes(required_bytes)
    if free_bytes < THREAD_BYTES:
        min_limit = get_memory_limit() + (THREAD_BYTES - free_bytes) * 4 // 3
        raise SettingError(
            f"Building vectors for {word_count:,} words needs a memory limit of at least "
            f"{min_limit // 10**7 * 10 + 10}MB. Allow more, or choose a smaller size or a higher "
            "minimum count."
        )
    return free_bytes


def estimate_step_bytes(config: SpaceConfig, shape: tuple[int, int], nonzero_count: int) -> int:
    """Return the peak memory of the steps of `config`, for a sparse matrix that is in memory."""
    dense_count = sum(shape) * (config.size + SUBSPACE_MARGIN)
    return max(
        (
            STEPS[name].bytes_per_nonzero * nonzero_count
            + STEPS[name].bytes_per_dense_value * dense_count
            for name in config.step_names
        ),
        default=0,
    )
