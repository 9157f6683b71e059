"""The report of `learn`."""

from typing import Literal

from pydantic import BaseModel, Field

from segue.reports.models import Report

_MAX_CURVE_POINTS = 40
_SPARKLINE_BARS = "▁▂▃▄▅▆▇█"


class ValidationEntry(BaseModel):
    """The scores of one component of a performer, on gaps in the validation video."""

    error: float
    """Relative to a baseline: linear interpolation, or for the generator the nearest frame."""
    shuffled: float | None = None
    """The same ratio, with audio from another time as the input."""
    weight: float
    """The component's weight in bridges, 0-1."""

    def __str__(self) -> str:
        shuffled = "" if self.shuffled is None else f" ({self.shuffled:.0%} with the wrong audio)"
        usage = "used" if self.weight else "not used"
        return f"{self.error:.0%} of the error without it{shuffled}; {usage}"


class ValidationEntries(BaseModel):
    """None for a component that could not be validated, or that depends on one that failed."""

    body: ValidationEntry | None = Field(default=None, title="Body path")
    mouth: ValidationEntry | None = Field(default=None, title="Mouth")
    stones: ValidationEntry | None = Field(default=None, title="Retrieved frames")
    generator: ValidationEntry | None = Field(default=None, title="Generator")

    def get_entries_by_label(self) -> dict[str, ValidationEntry]:
        """Return the entries that are not None, keyed by their display names."""
        return {str(type(self).model_fields[name].title): entry for name, entry in self if entry}


class LearnReport(Report):
    """The report of `learn`."""

    job: Literal["learn"] = "learn"
    footage_s: float
    """The total duration of the training and validation video."""
    checks: ValidationEntries
    sound_predicts: bool
    """Whether the audio predicts the motion of the body or the mouth."""
    curves: dict[str, list[float]]
    """The loss curve of each training stage."""

    def format_summary(self) -> str:
        sparklines = [(name, _format_sparkline(loss)) for name, loss in self.curves.items() if loss]
        rows = [*sparklines, *self.checks.get_entries_by_label().items()]
        verb = "predicts" if self.sound_predicts else "does not predict"
        return "".join(f"  {label:17}{value}\n" for label, value in rows) + (
            f"Wrote {self.output}, from {self.footage_s:.0f} s. The audio {verb} this performer."
        )


def downsample_curve(curve: list[float]) -> list[float]:
    """Return the means of at most 40 consecutive bins of `curve`, rounded to 4 decimals."""
    import numpy as np

    bins = np.array_split(curve, min(len(curve), _MAX_CURVE_POINTS)) if curve else []
    return [round(float(values.mean()), 4) for values in bins]


def _format_sparkline(losses: list[float]) -> str:
    minimum = min(losses)
    scale = (len(_SPARKLINE_BARS) - 0.01) / (max(losses) + 1e-9 - minimum)
    bars = "".join(_SPARKLINE_BARS[int(scale * (loss - minimum))] for loss in losses)
    return f"{bars} loss {losses[0]:.3g} to {losses[-1]:.3g}"
