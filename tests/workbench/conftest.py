"""Fixtures over the reference vocabulary."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from workbench_reference import (
    COUNTS,
    VECTORS,
    WORDS,
)

import permutext as pt


@pytest.fixture(params=[np.asarray, csr_array], ids=["dense", "sparse"])
def space(request):
    return pt.Space(WORDS, request.param(VECTORS), counts=COUNTS)


@pytest.fixture
def bench(space):
    return pt.Workbench(space)
