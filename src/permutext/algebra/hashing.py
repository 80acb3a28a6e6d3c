"""The fixed hash behind every random vector. It is part of the stored format.

A word's *key* is a 63-bit hash of its UTF-8 bytes. Its random numbers are the SplitMix64
sequence that starts from its key, the model's seed and a stream number.
"""

from collections.abc import Iterable

import numpy as np

from permutext.runtime.jit import inline_kernel, load_uint64, noalloc_kernel

PADDING_BYTES = 8  # Hashing loads eight bytes at a time, so a buffer needs this padding.
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@inline_kernel
def mix_bits(bits: np.uint64) -> np.uint64:
    """Apply SplitMix64's finalizer, a bijection with full avalanche."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline_kernel
def hash_span(data: np.ndarray, start: int, stop: int) -> np.int64:
    """Return the key of `data[start:stop]`; `data` is uint8, with PADDING_BYTES at its end."""
    state = np.uint64(stop - start) * GOLDEN_GAMMA
    while stop - start > 8:
        state = mix_bits(state ^ load_uint64(data, start))
        start += 8
    half_shift = np.uint64(4 * (stop - start))  # Two shifts, since a shift by 64 is undefined.
    tail = load_uint64(data, start) & ~((~np.uint64(0) << half_shift) << half_shift)
    return np.int64(mix_bits(state ^ tail) >> np.uint64(1))


@inline_kernel
def derive_stream_seed(key: int, seed: int, stream: int) -> np.uint64:
    """Return the initial SplitMix64 state of a key's random sequence."""
    return mix_bits(
        np.uint64(key) ^ mix_bits(mix_bits(np.uint64(seed) + GOLDEN_GAMMA) + np.uint64(stream))
    )


@inline_kernel
def generate_uint64(stream_seed: np.uint64, index: int) -> np.uint64:
    """Return element `index` of the random sequence with this initial state."""
    return mix_bits(stream_seed + np.uint64(index + 1) * GOLDEN_GAMMA)


@noalloc_kernel
def hash_spans(
    data: np.ndarray,  # (bytes + PADDING_BYTES,) uint8
    starts: np.ndarray,  # (spans,) int64
    stops: np.ndarray,  # (spans,) int64
    out: np.ndarray,  # (spans,) int64, output
) -> None:
    """Write the key of each span of `data` to `out`."""
    for i in range(len(out)):
        out[i] = hash_span(data, starts[i], stops[i])


def hash_strings(words: Iterable[str]) -> np.ndarray:
    """Return the int64 key of each word."""
    encoded = [word.encode("utf-8", "surrogatepass") for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    out = np.empty(len(encoded), np.int64)
    data = np.frombuffer(b"".join([*encoded, bytes(PADDING_BYTES)]), np.uint8)
    hash_spans(data, offsets[:-1], offsets[1:], out)
    return out
