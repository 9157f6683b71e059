"""The reports of `animate` and `train face`."""

from typing import Literal

from segue.reports.models import Report, format_count


class AnimateReport(Report):
    """The report of `animate`."""

    job: Literal["animate"] = "animate"
    duration: float
    frames: int
    size: tuple[int, int]
    person: int
    faces: int
    """The number of faces detected in the portrait."""

    def format_summary(self) -> str:
        person = f", person {self.person} of {self.faces}" if self.faces > 1 else ""
        width, height = self.size
        return f"Wrote {self.output}: {self.duration:.2f} s at {width}x{height}{person}."


class FaceTrainReport(Report):
    """The report of `train face`. Its `output` is the model directory."""

    job: Literal["train"] = "train"
    speakers: int
    minutes: float
    weights: int
    held_out_correlation: float | None
    """Pearson's r of the predicted and the tracked lip opening, over the validation speakers."""

    def format_summary(self) -> str:
        speakers = format_count(self.speakers, "speaker")
        text = f"Wrote {self.output}: {speakers}, {self.minutes:.1f} min."
        if self.held_out_correlation is None:
            return text
        return f"{text} Lip correlation on those held out: {self.held_out_correlation:.2f}."
