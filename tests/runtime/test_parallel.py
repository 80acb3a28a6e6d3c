"""Running tasks on the thread pool."""

import time

import pytest

from permutext.runtime.limits import limits
from permutext.runtime.parallel import parallel_for


@pytest.mark.parametrize("thread_count", [1, 3])
@pytest.mark.parametrize("item_count", [0, 1, 100])
def test_every_item_is_processed_once(thread_count, item_count):
    processed = []
    with limits(thread_count):
        parallel_for(processed.append, iter(range(item_count)))
    assert sorted(processed) == list(range(item_count))


@pytest.mark.parametrize("thread_count", [1, 3])
def test_an_error_is_raised_and_cancels_the_remaining_items(thread_count):
    started = []

    def process_item(item):
        started.append(item)
        if item == 2:
            raise IndexError(item)
        time.sleep(0.01)

    with limits(thread_count), pytest.raises(IndexError):
        parallel_for(process_item, range(1000))
    assert len(started) < 1000
