"""The `.performer` file: a ZIP of JSON, NumPy arrays, a silent video and an ONNX model.

Every stored name is defined here, apart from the Python names, and is fixed for format 1.
"""

import io
import json
import shutil
import tempfile
import weakref
import zipfile
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from segue.body.skeleton import BODY
from segue.core.errors import SegueError
from segue.core.files import PathLike, check_input, write_atomically
from segue.core.limits import MAX_PERFORMER_BYTES, check_limit
from segue.core.npz import read_npz_arrays, translate_numpy_errors
from segue.imaging.regions import Box
from segue.media.video import Video, open_video
from segue.performer.features import LinearProjection
from segue.performer.model import ComponentWeights, MotionDatabase, Performer
from segue.performer.motion import MotionModel

FORMAT_VERSION = 1

_MANIFEST_MEMBER, _ARRAYS_MEMBER = "performer.json", "arrays.npz"
_LIBRARY_MEMBER, _GENERATOR_MEMBER = "library.mp4", "generator.onnx"
_FRAME_ARRAY_KEYS = "rows", "runs", "bodies"  # Features, segment IDs and poses.
_MOTION_PREFIX = "motion/"
# These two map a Python name to its stored key.
_PROJECTION_KEYS = {
    "audio": "sound",
    "body": "body",
    "appearance": "look",
    "mouth": "mouth",
    "detail": "detail",
}
_MANIFEST_KEYS = {
    "format_version": "format",
    "frame_rate_hz": "rate_hz",
    "box": "box",
    "joints": "joints",
    "weights": "trust",
    "body": "body",
    "appearance": "look",
    "mouth": "mouth",
    "use_context": "sees_ends",
    "use_retrieval": "stones",
    "generation_threshold": "generate_beyond",
    "max_novelty_score": "strangeness",
}


class _Manifest(BaseModel):
    # The aliases also apply to the fields of `weights`, which is a dataclass.
    model_config = ConfigDict(alias_generator=_MANIFEST_KEYS.__getitem__, validate_by_name=True)

    format_version: int = FORMAT_VERSION
    frame_rate_hz: float
    box: Box
    joints: tuple[str, ...]
    weights: ComponentWeights


def write_performer(path: PathLike, performer: Performer) -> None:
    """Write `performer` to `path`, atomically."""
    database = performer.database
    manifest = _Manifest(
        frame_rate_hz=database.frame_rate_hz,
        box=database.box,
        joints=database.joints,
        weights=performer.weights,
    )
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        archive.writestr(_MANIFEST_MEMBER, manifest.model_dump_json(indent=2, by_alias=True))
        archive.writestr(_ARRAYS_MEMBER, _serialize_database(database))
        archive.writestr(_GENERATOR_MEMBER, performer.generator)
        archive.write(performer.library.path, _LIBRARY_MEMBER)


def open_performer(path: PathLike) -> Performer:
    """Read a performer. Its library is extracted to a temporary directory while it is referenced.

    Raises `SegueError` if the file is missing, corrupt, too large or of a later format.
    """
    path = check_input(path)
    try:
        with translate_numpy_errors(), zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            advice = "Learn from less video."
            check_limit(size, MAX_PERFORMER_BYTES, f"The size of {path} in bytes", advice)
            return _read_performer(path, archive)
    except ValueError as error:
        raise SegueError(
            f"{path} is damaged, or is not a performer. Copy it again, or make it with segue learn."
        ) from error


def _read_performer(path: Path, archive: zipfile.ZipFile) -> Performer:
    stored = json.loads(archive.read(_MANIFEST_MEMBER))
    if stored[_MANIFEST_KEYS["format_version"]] > FORMAT_VERSION:
        raise SegueError(f"{path} is from a later version of Segue. Upgrade Segue.")
    manifest = _Manifest.model_validate(stored)
    database = _deserialize_database(path, archive.read(_ARRAYS_MEMBER), manifest)
    generator, library = archive.read(_GENERATOR_MEMBER), _extract_library(archive)
    count = len(library)
    shapes = database.features.shape, database.segment_ids.shape, database.poses.shape
    if shapes != ((count, database.groups.detail.stop), (count,), (count, len(BODY), 3)):
        raise ValueError(f"Array shapes {shapes} do not match a library of {count} frames")
    return Performer(path, database, manifest.weights, library, generator)


def _serialize_database(database: MotionDatabase) -> bytes:
    frame_arrays = database.features, database.segment_ids, database.poses
    arrays = dict(zip(_FRAME_ARRAY_KEYS, frame_arrays, strict=True))
    arrays |= {_MOTION_PREFIX + key: array for key, array in database.motion_model.weights.items()}
    for name, key in _PROJECTION_KEYS.items():
        projection = database.projections[name]
        arrays |= {f"{key}/mean": projection.mean, f"{key}/basis": projection.basis}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _deserialize_database(path: Path, content: bytes, manifest: _Manifest) -> MotionDatabase:
    arrays = read_npz_arrays(io.BytesIO(content), path, max_bytes=MAX_PERFORMER_BYTES)
    projections = {
        name: LinearProjection(arrays[f"{key}/mean"], arrays[f"{key}/basis"])
        for name, key in _PROJECTION_KEYS.items()
    }
    keys = [key for key in arrays if key.startswith(_MOTION_PREFIX)]
    model = MotionModel({key.removeprefix(_MOTION_PREFIX): arrays[key] for key in keys})
    features, segment_ids, poses = (arrays[key] for key in _FRAME_ARRAY_KEYS)
    metadata = manifest.frame_rate_hz, manifest.box, manifest.joints
    return MotionDatabase(*metadata, projections, features, segment_ids, poses, model)


def _extract_library(archive: zipfile.ZipFile) -> Video:
    directory = tempfile.mkdtemp(prefix="segue-")
    try:
        library = open_video(archive.extract(_LIBRARY_MEMBER, directory))
    except BaseException:
        shutil.rmtree(directory)
        raise
    # Tied to the index, which every conformed copy of the video shares.
    weakref.finalize(library.index, shutil.rmtree, directory, ignore_errors=True)
    return library
