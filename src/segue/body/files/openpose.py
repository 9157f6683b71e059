"""OpenPose JSON: one document per frame, as files in a directory or in a single file."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from segue.body.files.linking import PoseRecord, PoseTable, parse_triples
from segue.body.skeleton import BODY_25, FACE, HANDS
from segue.body.track import Track
from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import commit_output, write_atomically
from segue.core.temporary import create_temporary_directory

FORMAT_VERSION = 1

_MIN_CONFIDENCE = 0.05
"""OpenPose writes zeros for a joint with a lower confidence."""
_POSE_KEY = "pose_keypoints_2d"
_FRAME_FILE_PATTERN = re.compile(r"(?!\.)(.*?)(\d+)(?:_keypoints)?\.json", re.I)
# The mesh points nearest to OpenPose's first 68. Its two pupils are midpoints of `_EYE_CORNERS`.
_FACE_68 = [
    *(162, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 389),
    *(71, 63, 105, 66, 107, 336, 296, 334, 293, 301, 168, 197, 5, 4, 75, 97, 2, 326, 305),
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),
    *(61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87),
]
_EYE_CORNERS = [[36, 39], [42, 45]]


class _Person(BaseModel):
    person_id: list[int] | int = -1
    pose: list[float | None] = Field(validation_alias=AliasChoices(_POSE_KEY, "pose_keypoints"))


class _Frame(BaseModel):
    people: list[_Person]
    time: float | None = None
    cut: bool = False


def list_frame_files(directory: Path) -> dict[int, Path]:
    """Return the files by frame index. Raise `ValueError` unless they belong to one video."""
    names = (file.name for file in directory.iterdir())
    matches = [match for name in names if (match := _FRAME_FILE_PATTERN.fullmatch(name))]
    if not matches:
        raise ValueError("it is a directory with no files like take_000000000000_keypoints.json")
    if len({match[1] for match in matches}) > 1:
        raise ValueError("it contains frames of several videos. Use one directory per video")
    return {int(match[2]): directory / match[0] for match in matches}


def parse_documents(documents: dict[int, Any]) -> PoseTable:
    """Parse the body keypoints of decoded JSON `documents`, keyed by frame index."""
    frames = TypeAdapter(dict[int, _Frame]).validate_python(dict(sorted(documents.items())))
    has_times = all(frame.time is not None for frame in frames.values())
    if has_times:
        frames = dict(enumerate(frames.values()))
    records = []
    for index, frame in frames.items():
        for person in frame.people:
            identity = int(np.max(person.person_id, initial=-1))
            values = parse_triples(person.pose, index)
            records.append(PoseRecord(index, values, None if identity < 0 else identity))
    if not has_times:
        return PoseTable(records, max(frames) + 1)
    times = np.array([frame.time for frame in frames.values()])
    cuts = times[[frame.cut for frame in frames.values()]]
    has_numbers = all(record.identity for record in records)
    return PoseTable(records, len(times), times, cuts=cuts, has_person_numbers=has_numbers)


def write_file(path: Path, tracks: Sequence[Track]) -> None:
    """Write all frames to one JSON file atomically, one frame per line."""
    with write_atomically(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write(f'{{"format": {FORMAT_VERSION}, "skeleton": "BODY_25", "frames": [')
        for index, document in enumerate(_build_documents(tracks)):
            file.write(f"{',' if index else ''}\n{json.dumps(document)}")
        file.write("\n]}\n")


def check_directory(directory: Path, *, overwrite: bool) -> None:
    """Raise `SegueError` unless `directory` is empty or, with `overwrite`, has only keypoints."""
    names = [file.name for file in directory.iterdir()]
    if not all(name.endswith("_keypoints.json") for name in names):
        raise SegueError(f"{directory} has other files than keypoints. Specify a new directory.")
    if names and not overwrite:
        raise SegueError(f"{directory} exists. Choose another name, or add --overwrite.")


def write_directory(directory: Path, tracks: Sequence[Track], name: str) -> None:
    """Write one file per frame with the prefix `name`. `directory` appears only when complete."""
    try:
        with create_temporary_directory(directory.resolve().parent) as temporary:
            for index, document in enumerate(_build_documents(tracks)):
                file = temporary / f"{name.lstrip('.')[:50]}_{index:012d}_keypoints.json"
                text = json.dumps({"format": FORMAT_VERSION, **document})
                file.write_text(text, encoding="utf-8")
            if directory.is_dir():
                for file in directory.glob("*_keypoints.json"):
                    file.unlink()
                directory.resolve().rmdir()
            commit_output(temporary, directory.resolve())
    except OSError as error:
        message = f"{directory} could not be written: {error.strerror}. Choose another directory."
        raise SegueError(message) from error


def _build_documents(tracks: Sequence[Track]) -> Iterator[dict[str, Any]]:
    people = [(track.person, track.presence, _build_fields(track)) for track in tracks]
    times = tracks[0].times
    is_cut = np.isin(times, tracks[0].cuts)
    for index, time in enumerate(times.tolist()):
        present = [
            {"person_id": [person], **{key: _flatten_rows(fields[key][index]) for key in fields}}
            for person, presence, fields in people
            if presence[index]
        ]
        yield {"version": 1.3, "time": time, "cut": bool(is_cut[index]), "people": present}


def _build_fields(track: Track) -> dict[str, Array]:
    """Return [T, J, 3] for each OpenPose keypoint field. J is 0 for an untracked part."""

    def select_joints(joints: Sequence[str]) -> Array:
        view = track.view(joints if joints[0] in track.joints else ())
        return np.dstack([view.keypoints, view.confidence])

    face = select_joints([FACE[index] for index in _FACE_68])
    if face.size:
        face = np.hstack([face, face[:, _EYE_CORNERS].mean(2)])
    hands = {f"hand_{side}_keypoints_2d": select_joints(joints) for side, joints in HANDS.items()}
    return {_POSE_KEY: select_joints(BODY_25), "face_keypoints_2d": face, **hands}


def _flatten_rows(rows: Array) -> list[float]:
    return np.where(rows[:, 2:] >= _MIN_CONFIDENCE, rows, 0).astype(float).round(3).ravel().tolist()
