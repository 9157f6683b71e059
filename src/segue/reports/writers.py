"""Write a report as JSON or as a self-contained HTML page."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segue.core.files import PathLike, write_atomically, write_text
from segue.reports.models import BridgeReport, Report, format_count

if TYPE_CHECKING:
    from jinja2 import Environment

    from segue.timeline.plan import Plan


def write_report(path: PathLike, report: Report, plan: Plan | None = None) -> None:
    """Write `report` as HTML if `path` ends in `.html`, and otherwise as JSON.

    The page uses the template named after the job, or else the generic one. If `plan` is given
    and has been rendered to `report.output`, a `BridgeReport` shows a preview of each bridge.
    """
    if Path(path).suffix.lower() != ".html":
        # `model_dump_json` rejects file names that are not valid UTF-8.
        write_text(path, json.dumps(report.model_dump(mode="json"), indent=2, ensure_ascii=False))
    elif isinstance(report, BridgeReport) and plan and report.output:
        from segue.reports.bridge_previews import generate_bridge_previews  # Imports OpenCV.

        previews = generate_bridge_previews(plan, report.output)
        write_page(path, "bridges.html", report=report, previews=previews)
    else:
        write_page(path, f"{report.job}.html", "report.html", report=report)


def write_page(
    path: PathLike, *templates: str, package: str = "segue.reports", **variables: Any
) -> None:
    """Render the first of `templates` that exists in the `templates` directory of `package`.

    The output is streamed, so `variables` may be generators.
    """
    chunks = _create_environment(package).select_template(templates).generate(variables)
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(chunks)


@cache
def _create_environment(package: str) -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        format_time=_format_time, format_count=format_count, basename=lambda path: Path(path).name
    )
    return environment


def _format_time(seconds: float) -> str:
    """Return `m:ss.cc`, which the command line accepts as a time."""
    minutes, centiseconds = divmod(round(100 * seconds), 6000)
    return f"{minutes}:{centiseconds / 100:05.2f}"
