import numpy as np
import pytest

import permutext as pt


@pytest.mark.parametrize(
    "rows",
    [[0, 2], (0, 2), range(0, 3, 2), slice(0, 99, 2), np.array([0, 2]), np.arange(3) != 1],
    ids=str,
)
def test_every_way_to_name_rows_gives_the_same_subset(rows):
    part = pt.Space(["a", "b", "c"], np.eye(3), counts=[3, 2, 1]).subset(rows)
    assert (list(part.words), part.counts.tolist()) == (["a", "c"], [3, 1])
    assert part.vectors.tolist() == [[1, 0, 0], [0, 0, 1]]

    full_space = (
        pt.preset("pmi").update(["a c", "a", "a", "a", "b", "b", "b b b"]).space(min_count=1)
    )
    part = full_space.subset(rows)
    assert list(part.words) == [full_space.words[0], full_space.words[2]]
    assert part.similarity(*part.words) == full_space.similarity(*part.words)
