"""Keypoint file formats: Segue's `.npz`, AIST++-style `.npz`, OpenPose JSON and COCO JSON.

tracks = read_keypoints("alphapose-results.json", fps=30)
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from segue.body.files import openpose
from segue.body.files.coco import parse_coco
from segue.body.files.linking import link_tracks
from segue.body.files.npz import read_npz, write_npz
from segue.body.track import Track
from segue.core.errors import SegueError
from segue.core.files import PathLike, check_input, read_text
from segue.core.limits import MAX_KEYPOINT_BYTES

_SUFFIXES = (".npz", ".json")


def is_keypoint_file(path: PathLike) -> bool:
    """Return whether `path` has a keypoint file's suffix or is a directory."""
    return Path(path).suffix.lower() in _SUFFIXES or Path(path).is_dir()


def read_keypoints(path: PathLike, *, fps: float | None = None) -> list[Track]:
    """Read a keypoint file or an OpenPose directory into tracks, numbered from the left.

    `fps` is required, and used, only if the file has no timestamps or frame rate. Raises
    `SegueError` if the file is missing or malformed.
    """
    if fps is not None and not (math.isfinite(fps) and fps > 0):
        raise SegueError(f"{fps} is not a frame rate. Give frames per second, such as 29.97.")
    file = Path(path)
    try:
        if file.suffix.lower() == ".npz":
            return read_npz(check_input(file), fps)
        if file.is_dir():
            frame_files = openpose.list_frame_files(file)
            documents = {index: _read_json(frame_files[index]) for index in frame_files}
            return link_tracks(openpose.parse_documents(documents), fps)
        document = _read_json(file)
        if _has_key(document, "people"):
            raise ValueError("it is a single OpenPose frame. Specify the directory of all frames")
        if _has_key(document, "frames"):
            if str(document.get("format", openpose.FORMAT_VERSION)) != str(openpose.FORMAT_VERSION):
                raise ValueError(f"it has format {document['format']}. Update Segue")
            document = document["frames"]
        if isinstance(document, list) and document and _has_key(document[0], "people"):
            return link_tracks(openpose.parse_documents(dict(enumerate(document))), fps)
        return link_tracks(parse_coco(document), fps)
    except ValidationError as error:
        details = error.errors()[0]
        location = "/".join(str(key) for key in details["loc"] if "[" not in str(key))
        raise SegueError(
            f"{file} is not OpenPose or COCO keypoint JSON. At {location or 'the top level'}: "
            f"{'expected an object' if details['type'] == 'model_type' else details['msg']}."
        ) from error
    except (ValueError, TypeError) as error:
        raise SegueError(f"{file} cannot be read as keypoints: {error}.") from error


def check_keypoint_output(path: Path, *, overwrite: bool) -> None:
    """Raise `SegueError` unless `path` is a `.npz` or `.json` file, or a replaceable directory."""
    if path.suffix.lower() not in _SUFFIXES:
        if path.is_dir():
            openpose.check_directory(path, overwrite=overwrite)
        elif path.suffix or path.exists():
            raise SegueError(
                f"Segue cannot write keypoints to {path}. Use the suffix .npz or .json, or specify "
                "a directory. For a video of the result, add --overlay."
            )
    elif path.is_dir():
        raise SegueError(f"{path} is a directory. Specify an output file.")


def write_keypoints(path: Path, tracks: Sequence[Track], *, name: str) -> None:
    """Write `tracks` atomically, in the format that the suffix of `path` selects.

    A `.npz` file takes exactly one track. `name` is the prefix of the files in a directory.
    """
    if path.suffix.lower() == ".npz":
        (track,) = tracks
        write_npz(path, track)
    elif path.suffix.lower() == ".json":
        openpose.write_file(path, tracks)
    else:
        openpose.write_directory(path, tracks, name)


def _read_json(file: Path) -> Any:
    try:
        return json.loads(read_text(file, max_bytes=MAX_KEYPOINT_BYTES))
    except (ValueError, RecursionError) as error:
        raise SegueError(f"{file} is not JSON ({error}). Export it again.") from error


def _has_key(document: object, key: str) -> bool:
    return isinstance(document, dict) and key in document
