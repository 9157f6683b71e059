"""The demo's synthetic inputs and scenes. To show another job, add a `Scene` to `SCENES`."""

from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array
from segue.synthetic import Dance, MarimbaTake, Performance, Portrait, Voice

OCCLUDED_SPAN_S = (1.5, 1.9)
TRAINING_TAKE = "practice.mp4"

_FILL_COMMAND = "fill blocked.mp4 --span {}-{}".format(*OCCLUDED_SPAN_S)


@dataclass(frozen=True, kw_only=True)
class _OccludedTake(MarimbaTake):
    """A take in which a silhouette crosses the frame during `OCCLUDED_SPAN_S`."""

    def picture(self, time_s: float) -> Array:
        image = super().picture(time_s)
        if not OCCLUDED_SPAN_S[0] <= time_s < OCCLUDED_SPAN_S[1]:
            return image
        y, x = np.ogrid[0 : 1 : self.size[1] * 1j, 0 : 1 : self.size[0] * 1j]
        center_x = np.interp(time_s, OCCLUDED_SPAN_S, (0.05, 1.0))
        edge_distance = np.abs(x - center_x) - 0.1 - 0.14 * np.sqrt(y)
        return (image * np.clip(edge_distance[..., None] / 0.06, 0.12, 1)).astype(np.uint8)


SAMPLE_INPUTS: dict[str, Performance | Portrait | Voice] = {
    "take1.mp4": MarimbaTake(seed=1, duration_s=7.2),
    "take2.mp4": MarimbaTake(seed=13, duration_s=4.8),
    "blocked.mp4": _OccludedTake(seed=3, duration_s=3.6),
    "dance.mp4": Dance(seed=1, duration_s=6.6, late_s=0.11, drift_s=0.05),
    "retake.mp4": MarimbaTake(seed=2, melody=1, duration_s=7.2),
    "portrait.png": Portrait(),
    "speech.wav": Voice(),
    TRAINING_TAKE: MarimbaTake(seed=23, duration_s=60),
}


@dataclass(frozen=True)
class Scene:
    """One section of the page. File names are relative to the demo's directory."""

    name: str
    title: str
    description: str
    commands: list[str]
    """Both run and shown. One writes `NAME.mp4`; the first one's report is `NAME.html`."""
    labels: tuple[str, str] = ("Hard cut", "Segue")
    before: str | None = None
    """The video or image on the left of the comparison. By default, the hard cut."""
    link: tuple[str, str] | None = None
    """Another page that a command writes, and the text of the link to it."""
    filmstrips: str | None = None
    """A PNG that compares four methods on the last command, which must be a `fill`."""

    @property
    def comparison(self) -> str:
        return f"{self.name}-compare.mp4"


SCENES = (
    Scene(
        "join",
        "Join two takes",
        "In the second take he stood differently and varied the tune. The takes meet halfway.",
        ["join take1.mp4@0-2.4 take2.mp4@2.4-4.8 -o join.mp4"],
    ),
    Scene(
        "cut",
        "Cut out two beats",
        "Half a bar is gone, from both the audio and the video.",
        ["cut take1.mp4 --remove 3-4.2 -o cut.mp4"],
    ),
    Scene(
        "fill",
        "Fill a spoiled moment",
        "Someone walked past the lens. Those frames are synthesized, and the audio is unchanged.",
        [f"{_FILL_COMMAND} -o fill.mp4"],
        labels=("Original", "Segue"),
        before="blocked.mp4",
    ),
    Scene(
        "track",
        "Track a dancer",
        "Her joints are found in every frame. Bridges and beats are built on these.",
        ["track dance.mp4 -o track.npz --overlay track.mp4"],
        labels=("Original", "Tracked"),
        before="dance.mp4",
    ),
    Scene(
        "beats",
        "Find her accents",
        "From the motion alone: a flash, and a click, each time that she hits a pose.",
        ["beats dance.mp4 -o beats.txt --preview beats.mp4"],
        labels=("Original", "Motion beats"),
        before="dance.mp4",
    ),
    Scene(
        "sync",
        "Put her on the beat",
        "She danced behind the music. Retimed, she hits each pose as the lamp lights.",
        ["sync dance.mp4 -o sync.mp4"],
        labels=("Original", "Segue"),
        before="dance.mp4",
    ),
    Scene(
        "slots",
        "Choose a take for each bar",
        "Two takes of one tune, aligned by their audio. The middle bar is from the second.",
        [
            "slots take1.mp4 retake.mp4 --at 2.4,4.8 --choose 1,2,1 -o slots.mp4",
            "slots take1.mp4 retake.mp4 --at 2.4,4.8 -o machine",
        ],
        link=("machine/index.html", "Play the slot machine"),
    ),
    Scene(
        "animate",
        "Make a portrait speak",
        "One drawing and a synthesized voice: \u201cHello, mama. Now I am on a wall.\u201d",
        ["animate portrait.png speech.wav -o animate.mp4"],
        labels=("The portrait", "Segue"),
        before="portrait.png",
    ),
    Scene(
        "learn",
        "Learn the player",
        "After a minute of his practice, the spoiled moment shows the strokes that are heard.",
        [
            f"learn {TRAINING_TAKE} --minutes 2 -o player.performer",
            f"{_FILL_COMMAND} --performer player.performer -o learn.mp4",
        ],
        labels=("Without a performer", "With one"),
        before="fill.mp4",
        filmstrips="learn.png",
    ),
)
