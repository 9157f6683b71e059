"""A parsed line of a batch: its job call, its paths and its settings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from segue.jobs.call import JobCall
from segue.jobs.command_line import parse_command
from segue.jobs.registry import JOB_MODULES


@dataclass(frozen=True)
class JobSpec:
    """One job. Its paths are as typed, relative to the batch's working directory."""

    call: JobCall
    inputs: list[Path]
    outputs: list[Path]
    """Files and directories, the main one first."""

    @classmethod
    def from_argv(cls, argv: Sequence[str], *, overwrite: bool) -> JobSpec:
        """Parse the arguments that follow `segue`. Raises `SegueError` if they are malformed."""
        call = parse_command(argv, [name for name in JOB_MODULES if name != "batch"])
        call = call.with_arguments(overwrite=overwrite or call.get_value("overwrite"))
        return cls(call, call.list_inputs(), [output.path for output in call.list_outputs()])

    @property
    def settings(self) -> str:
        """The job and its options, however they were ordered. Manifests store this text.

        Defaults are omitted, so that a new option makes no finished job stale.
        """
        arguments = {k: v for k, v in self.call.arguments.items() if k != "overwrite"}
        return json.dumps([self.call.name, arguments], default=str, sort_keys=True)
