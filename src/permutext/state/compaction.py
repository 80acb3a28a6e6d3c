"""The policy of size-tiered LSM compaction, under which each byte is rewritten few times."""

import math
from collections.abc import Sequence

COMPACTION_FAN_IN = 4  # This many segments of one tier are merged into one.
MIN_TIER_BYTES = 1 << 20


def select_full_tier(sizes: Sequence[int]) -> list[int]:
    """Return the indices of the segments to merge next, given each one's bytes; possibly none."""
    tiers: dict[int, list[int]] = {}
    for index, size in enumerate(sizes):
        level = int(math.log(max(size, MIN_TIER_BYTES), COMPACTION_FAN_IN))
        tiers.setdefault(level, []).append(index)
    return next((tier for tier in tiers.values() if len(tier) >= COMPACTION_FAN_IN), [])
