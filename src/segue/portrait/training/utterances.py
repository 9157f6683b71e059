"""Loading of training utterances from talking-head videos and from labeled audio files."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segue.core.arrays import Array, find_runs
from segue.core.cache import load_or_compute
from segue.core.errors import SegueError
from segue.core.npz import translate_numpy_errors
from segue.core.parallel import map_in_order
from segue.core.progress import report_progress
from segue.media.audio import require_audio_stream
from segue.media.suffixes import VIDEO_SUFFIXES
from segue.media.video import Video, open_video
from segue.portrait.face import MOUTH_PARAMETER_COUNT, Face, estimate_expressions
from segue.portrait.face_detection import track_face
from segue.portrait.speech_features import FRAME_RATE_HZ, STEPS_PER_FRAME, read_spectra

_MIN_FRAMES, _MAX_FRAMES = 25, 200
_MIN_LIP_GAP_STD, _TARGET_LIP_GAP_STD = 0.004, 0.055


@dataclass(frozen=True, eq=False)
class Utterance:
    """A few seconds of one speaker's audio and expressions, at `FRAME_RATE_HZ`."""

    speaker: str
    spectra: Array
    """From `compute_spectra`."""
    expressions: Array
    """[frames, 5]: the fields of `Expression`."""
    video: Path | None = None
    frame_indices: Sequence[int] = ()
    meshes: Array | None = None
    gain: float = 1.0
    """Scales this speaker's vertical mouth motion to a typical amplitude."""

    @property
    def mouth(self) -> Array:
        """The regression target [frames, 4], with `gain` applied."""
        return self.expressions[:, :MOUTH_PARAMETER_COUNT] * [self.gain, self.gain, self.gain, 1]


def read_video_utterances(directory: Path) -> list[Utterance]:
    """Return the face-tracked segments of the videos under `directory`.

    A video's parent directory names its speaker. Raises `SegueError` if no mouth moves in them.
    """
    paths = [path for path in sorted(directory.rglob("*")) if path.suffix.lower() in VIDEO_SUFFIXES]
    results = report_progress(map_in_order(_split_video, paths), "Tracking faces", total=len(paths))
    utterances = []
    for group in group_by_speaker(utterance for result in results for utterance in result):
        lip_gap_std = np.concatenate([utterance.expressions[:, 0] for utterance in group]).std()
        if lip_gap_std > _MIN_LIP_GAP_STD:
            gain = float(np.clip(_TARGET_LIP_GAP_STD / lip_gap_std, 0.6, 2.5))
            utterances += [replace(utterance, gain=gain) for utterance in group]
    if not utterances:
        raise SegueError(f"{directory} has no video of a talking face. Give one with such videos.")
    return utterances


def read_audio_utterances(directory: Path) -> list[Utterance]:
    """Return an utterance for each `NAME.npy` [frames, 4] under `directory` and its `NAME.wav`.

    Raises `SegueError` if there is none, or if a file is invalid.
    """
    utterances = []
    for path in sorted(directory.rglob("*.npy")):
        try:
            with translate_numpy_errors():
                mouth = np.load(path).astype(np.float32)
        except ValueError as error:
            raise SegueError(f"{path} is not an array of numbers. Write it again.") from error
        if mouth.shape[1:] != (MOUTH_PARAMETER_COUNT,) or not np.isfinite(mouth).all():
            raise SegueError(f"{path} must hold {MOUTH_PARAMETER_COUNT} finite numbers per frame.")
        if len(mouth) < 2:
            raise SegueError(f"{path} has {len(mouth)} frames, and needs at least 2. Remove it.")
        spectra = read_spectra(require_audio_stream(path.with_suffix(".wav")), len(mouth))
        utterances.append(Utterance(path.parent.name, spectra, np.pad(mouth, [(0, 0), (0, 1)])))
    if not utterances:
        raise SegueError(f"{directory} has no NAME.wav with a NAME.npy. Leave out --voices.")
    return utterances


def sample_frame_indices(video: Video) -> Array:
    """Return the index of the frame nearest to each multiple of 1 / `FRAME_RATE_HZ` seconds."""
    times_s = np.arange(int(video.duration * FRAME_RATE_HZ)) / FRAME_RATE_HZ
    return np.rint(np.interp(times_s, video.frame_times, np.arange(len(video)))).astype(int)


def _split_video(path: Path) -> list[Utterance]:
    video = open_video(path)
    frame_indices = sample_frame_indices(video).tolist()

    def compute_meshes() -> dict[str, Array]:
        """The meshes are float32 [frames, 468, 3] in square pixels; NaN where no face is found."""
        tracked = list(track_face(video.iter_frames(frame_indices)))
        return {"meshes": np.array(tracked, np.float32).reshape(-1, 468, 3)}

    meshes = load_or_compute(video.path, "face-meshes-v1", compute_meshes)["meshes"]
    spectra, utterances = read_spectra(require_audio_stream(video), len(meshes)), []
    for run in find_runs(np.isfinite(meshes[:, 0, 0])):
        for start in range(run.start, run.stop - _MIN_FRAMES + 1, _MAX_FRAMES):
            rows = slice(start, min(start + _MAX_FRAMES, run.stop))
            steps = slice(start * STEPS_PER_FRAME, rows.stop * STEPS_PER_FRAME)
            measurements = np.array([Face(mesh).measurements for mesh in meshes[rows]])
            labels = estimate_expressions(measurements), path, frame_indices[rows], meshes[rows]
            utterances.append(Utterance(path.parent.name, spectra[steps], *labels))
    return utterances


def group_by_speaker(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """Return one list per speaker, in order of first occurrence."""
    groups: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        groups.setdefault(utterance.speaker, []).append(utterance)
    return list(groups.values())


def split_by_speaker(
    utterances: Sequence[Utterance], held_out: Collection[str]
) -> tuple[list[Utterance], list[Utterance]]:
    """Return the training and validation sets. `held_out` must be a proper subset of speakers."""
    speakers = {utterance.speaker for utterance in utterances}
    if not set(held_out) < speakers:
        names = ", ".join(sorted(speakers))
        raise SegueError(f"--hold-out must name some, and not all, of these speakers: {names}.")
    training_set = [utterance for utterance in utterances if utterance.speaker not in held_out]
    return training_set, [utterance for utterance in utterances if utterance.speaker in held_out]


def compute_sampling_probabilities(utterances: Sequence[Utterance]) -> Array:
    """Return [utterances]: a speaker's total is proportional to the square root of their count."""
    speakers = [utterance.speaker for utterance in utterances]
    _, speaker_indices, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    weights = counts[speaker_indices] ** -0.5
    return weights / weights.sum()
