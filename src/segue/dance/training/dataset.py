"""Reading training dances from a directory of videos, `.npz` keypoints or AIST++ annotations."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from segue.audio.beats import SAMPLE_RATE_HZ, find_beats
from segue.audio.onsets import find_onsets
from segue.body.files import read_keypoints
from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import read_text
from segue.core.limits import MAX_KEYPOINT_BYTES
from segue.core.npz import read_npz_arrays
from segue.core.progress import report_progress
from segue.dance.analysis import extract_shot_motions
from segue.dance.motion import JOINT_COUNT, Motion
from segue.dance.training.labels import DanceRecording, LabeledMotion, label_dance
from segue.dance.training.safe_pickle import read_pickled_arrays
from segue.media.audio import read_mono
from segue.media.suffixes import VIDEO_SUFFIXES
from segue.media.video import open_video
from segue.tracking.video import track_video

_AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus", ".aiff"}
_AIST_NAME_PATTERN = re.compile(r"_(d\d+)_(m([A-Z]{2})(\d))_")
_AIST_RATE_HZ = 60
_AIST_MIN_CONFIDENCE = 0.3
_MIN_LABEL_COUNT = 3


def load_splits(
    directory: Path, music_directory: Path | None, *, rule: str, validation_dancers: set[str]
) -> tuple[list[LabeledMotion], list[LabeledMotion], int]:
    """Return the training set, the validation set, and the number of dances with too few labels.

    `rule` is as for `label_dance`. Raises `SegueError` for an unknown dancer or no training data.
    """
    recordings = read_dances(directory, music_directory=music_directory)
    dancers = {recording.dancer for recording in recordings}
    if unknown := validation_dancers - dancers:
        names = ", ".join(sorted(dancers))
        raise SegueError(f"There is no dancer {min(unknown)} in {directory}. Choose from: {names}.")
    training: list[LabeledMotion] = []
    validation: list[LabeledMotion] = []
    for recording in recordings:
        if len((labeled := label_dance(recording, rule)).beats_s) >= _MIN_LABEL_COUNT:
            (validation if recording.dancer in validation_dancers else training).append(labeled)
    if not training:
        raise SegueError(
            f"No dance in {directory} is left to train on with --labels {rule}. Give dances in "
            "which someone moves to music with a beat; for AIST++'s onsets, add --music."
        )
    return training, validation, len(recordings) - len(training) - len(validation)


def read_dances(directory: Path, *, music_directory: Path | None = None) -> list[DanceRecording]:
    """Read every dance in `directory`, with audio files from `music_directory` or the same one.

    Raises `SegueError` if there are no dances, or a file is unreadable or has no music.
    """
    for path in filter(None, (directory, music_directory)):
        if not path.is_dir():
            raise SegueError(f"There is no directory {path}. Check its name.")
    songs = {path.stem: path for path in _list_files(music_directory or directory, _AUDIO_SUFFIXES)}
    paths = _list_aist_files(directory) or _list_files(directory, {".npz", *VIDEO_SUFFIXES})
    if not paths:
        raise SegueError(
            f"{directory} contains no dances. Give a directory of videos with their music, of .npz "
            "keypoints, or the AIST++ annotations with their keypoints2d or keypoints3d directory."
        )
    readers = {".pkl": _read_aist_file, ".npz": _read_keypoint_file}
    return [
        dance
        for path in report_progress(paths, "Reading dances", total=len(paths))
        for dance in readers.get(path.suffix.lower(), _read_video_file)(path, songs)
    ]


def _list_files(directory: Path, suffixes: Collection[str]) -> list[Path]:
    return sorted(path for path in directory.glob("[!.]*") if path.suffix.lower() in suffixes)


def _list_aist_files(directory: Path) -> list[Path]:
    """List the AIST++ sequences, except those that its authors mark as badly reconstructed."""
    paths = _list_files(directory / "keypoints2d", {".pkl"})
    paths = paths or _list_files(directory / "keypoints3d", {".pkl"})
    ignore_list = directory / "ignore_list.txt"
    has_list = ignore_list.is_file() and ignore_list.stat().st_size
    ignored = set(read_text(ignore_list).split()) if has_list else set()
    return [path for path in paths if path.stem not in ignored]


@lru_cache(maxsize=64)
def _detect_beats_and_onsets(path: Path) -> tuple[Array, Array]:
    samples = read_mono(path, sample_rate=SAMPLE_RATE_HZ)
    return find_beats(samples), find_onsets(samples)


def _read_video_file(path: Path, songs: dict[str, Path]) -> Iterator[DanceRecording]:
    beats_s, onsets_s = _detect_beats_and_onsets(songs.get(path.stem, path))
    for track in track_video(open_video(path), every_person=False):
        for motion in extract_shot_motions(track):
            yield DanceRecording(path.stem, motion, beats_s, onsets_s)


def _read_keypoint_file(path: Path, songs: dict[str, Path]) -> Iterator[DanceRecording]:
    tracks = read_keypoints(path)
    try:
        with path.open("rb") as file:
            keys = "dancer_id", "beats", "onsets"
            arrays = read_npz_arrays(file, path, max_bytes=MAX_KEYPOINT_BYTES, keys=keys)
        beats_s, onsets_s = (np.ravel(arrays.get(key, ())).astype(float) for key in keys[1:])
    except (ValueError, TypeError) as error:
        raise SegueError(f"The beats in {path} cannot be read: {error}.") from error
    dancer = str(arrays.get("dancer_id", path.stem))
    if path.stem in songs:
        beats_s, onsets_s = _detect_beats_and_onsets(songs[path.stem])
    elif "beats" not in arrays:
        raise SegueError(
            f"{path} has no array named beats. Add one, or put its music beside it as "
            f"{path.stem}.wav."
        )
    for track in tracks:
        for motion in extract_shot_motions(track):
            yield DanceRecording(dancer, motion, beats_s, onsets_s)


def _read_aist_file(path: Path, songs: dict[str, Path]) -> Iterator[DanceRecording]:
    """Read the front camera's view. AIST++ includes no audio, but a song's name gives its tempo."""
    match, arrays = _AIST_NAME_PATTERN.search(path.name), read_pickled_arrays(path)
    front = arrays.get("keypoints2d", [None])[0]
    points = arrays.get("keypoints3d_optim", arrays.get("keypoints3d")) if front is None else front
    if match is None or points is None or points.shape[1:] != (JOINT_COUNT, 3):
        raise SegueError(f"{path} is not an AIST++ keypoint file. Move it out of the directory.")
    dancer, song, genre, song_index = match.groups()
    times = np.arange(len(points)) / _AIST_RATE_HZ
    if song in songs:
        beats_s, onsets_s = _detect_beats_and_onsets(songs[song])
    else:
        bpm = 110 + 5 * int(song_index) if genre == "HO" else 80 + 10 * int(song_index)
        beats_s, onsets_s = np.arange(0, times[-1], 60 / bpm), np.zeros(0)
    if front is None:
        xy, is_visible = points[..., :2] * [1, -1], np.isfinite(points[..., 2])
    else:
        xy, is_visible = front[..., :2], front[..., 2] > _AIST_MIN_CONFIDENCE
    yield DanceRecording(dancer, Motion.from_keypoints(times, xy, is_visible), beats_s, onsets_s)
