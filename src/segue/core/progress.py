"""Progress reporting. Jobs report stages to the listener, if any, that a front end installs.

for frame in report_progress(frames, "Tracking", total=len(video)): ...
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""Called with the stage's name, the completed step count and the total step count."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the progress of the jobs run inside this block to `listener`."""
    with _listener.set(listener):
        yield


def report_progress[Item](items: Iterable[Item], stage: str, *, total: int) -> Iterator[Item]:
    """Yield `items`, reporting one step of `stage` after the caller has processed each."""
    listener = _listener.get() or (lambda *_: None)
    listener(stage, 0, total)
    for completed_count, item in enumerate(items, 1):
        yield item
        listener(stage, completed_count, total)
