"""`segue.train`, the Python entry point of `segue train beats` and `segue train face`."""

from typing import TYPE_CHECKING, Any

from segue.core.choices import check_choice
from segue.core.files import PathLike
from segue.jobs.registry import load_job

if TYPE_CHECKING:
    from segue.reports.models import Report


def train(network: str, folder: PathLike, output: PathLike, **options: Any) -> Report:
    """Train the `beats` network on a directory of dances, or `face` on talking videos.

    `options` are those of `segue train NETWORK --help`. An interrupted run resumes from its
    checkpoint beside `output`.
    """
    check_choice("The network", network, ["beats", "face"])
    return load_job(f"train {network}")(folder, output, **options)
