from itertools import count, islice

import pytest

from segue.core.parallel import map_in_order, prefetch_items
from segue.core.progress import listening, report_progress


def test_pipelines_preserve_order():
    assert list(map_in_order(lambda n: n * n, range(50), worker_count=3)) == [
        n * n for n in range(50)
    ]
    assert list(prefetch_items([0, None, (), 3])) == [0, None, (), 3]


def test_pipelines_bound_their_read_ahead():
    source = count()
    assert list(islice(map_in_order(str, prefetch_items(source, depth=2), worker_count=2), 3)) == [
        "0",
        "1",
        "2",
    ]
    assert next(source) <= 8


def test_worker_exception_propagates_to_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(prefetch_items(map_in_order(lambda n: 1 / n, [1, 0, 2])))


def test_progress_listener_is_inherited_by_background_threads():
    events = []
    with listening(lambda *step: events.append(step)):
        list(prefetch_items(report_progress("ab", "Reading", total=2)))
    assert events == [("Reading", step, 2) for step in range(3)]
