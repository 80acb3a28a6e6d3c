"""A buffer that joins many small updates into one batch."""

from collections.abc import Sequence

from permutext.runtime.limits import get_available_memory
from permutext.tokenization.chunking import Chunk

MAX_PENDING_BYTES = 1 << 27
CHUNK_OVERHEAD_BYTES = 400  # The Python objects of one chunk.


class PendingText:
    """Chunks that a model has accepted and not yet learned."""

    def __init__(self) -> None:
        self.chunks: list[Chunk] = []
        self._byte_count = 0

    def extend(self, chunks: Sequence[Chunk]) -> None:
        """Append chunks that each contain only whole texts."""
        self.chunks += chunks
        self._byte_count += sum(chunk.stop + CHUNK_OVERHEAD_BYTES for chunk in chunks)

    def is_full(self) -> bool:
        """Return whether the chunks exceed their share of the memory limit."""
        return self._byte_count > min(MAX_PENDING_BYTES, get_available_memory() // 8)
