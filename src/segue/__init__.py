"""Edit videos of performers so that the picture follows the sound.

    import segue
    report = segue.cut("talk.mp4", remove=["12-14.5"], output="tight.mp4")

Each job is loaded on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from segue.core.errors import SegueError
from segue.jobs import registry

if TYPE_CHECKING:
    from segue.batching.batch import batch as batch
    from segue.demos.demo import demo as demo
    from segue.jobs.animate import animate as animate
    from segue.jobs.beats import beats as beats
    from segue.jobs.cut import cut as cut
    from segue.jobs.fill import fill as fill
    from segue.jobs.join import join as join
    from segue.jobs.learn import learn as learn
    from segue.jobs.slots import slots as slots
    from segue.jobs.sync import sync as sync
    from segue.jobs.track import track as track
    from segue.jobs.train import train as train

__all__ = ["SegueError", *sorted({name.split()[0] for name in registry.JOB_MODULES})]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name == "train":
        return import_module("segue.jobs.train").train
    if name in __all__:
        return registry.load_job(name)
    raise AttributeError(f"module 'segue' has no attribute {name!r}")
