"""The list of jobs. Their modules are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segue.jobs.parameters import JobFunction

JOB_MODULES = {
    "demo": "segue.demos.demo",
    "join": "segue.jobs.join",
    "cut": "segue.jobs.cut",
    "fill": "segue.jobs.fill",
    "learn": "segue.jobs.learn",
    "track": "segue.jobs.track",
    "beats": "segue.jobs.beats",
    "sync": "segue.jobs.sync",
    "animate": "segue.jobs.animate",
    "slots": "segue.jobs.slots",
    "batch": "segue.batching.batch",
    "train beats": "segue.jobs.train_beats",
    "train face": "segue.jobs.train_face",
}
"""The module of each command, in the order of `segue --help`."""


def load_job(name: str) -> JobFunction:
    """Return the function of the command `name`, a key of `JOB_MODULES`."""
    return getattr(import_module(JOB_MODULES[name]), name.replace(" ", "_"))
