"""Loading of a portrait, and selection and validation of the face to animate."""

import cv2

from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.media.frame import Frame, Size, VideoFormat
from segue.media.image import read_image
from segue.portrait.face import Face
from segue.portrait.face_detection import find_faces, measure_face_px

_MIN_UNIT_PX = 20
_MAX_YAW_DEG = 38


def read_portrait(path: PathLike, max_side_px: int) -> tuple[Frame, Size]:
    """Return the image as a frame with even sides, reduced to `max_side_px`, and its full size."""
    rgb = read_image(path)
    source_format = VideoFormat(rgb.shape[1], rgb.shape[0])
    width, height = source_format.fit_size(max_side_px)
    if (width, height) != source_format.size:
        rgb = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    # Encoders need even dimensions.
    rgb = cv2.copyMakeBorder(rgb, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return Frame.from_rgb(rgb), source_format.size


def select_face(frame: Frame, person: int | None, path: PathLike) -> tuple[Face, int, int]:
    """Return the face of `person` (by default the largest), its number, and the face count.

    Faces are numbered from the left, from 1. Raises `SegueError`, naming `path`, if that face is
    missing, in profile, too small or cropped.
    """
    meshes = find_faces(frame)
    if not meshes:
        raise SegueError(
            f"No face was found in {path}. Give a photo in which someone faces the camera, with "
            "both eyes and the mouth in view."
        )
    if person is None:
        person = 1 + max(range(len(meshes)), key=lambda index: measure_face_px(meshes[index]))
    if not 1 <= person <= len(meshes):
        raise SegueError(
            f"There is no person {person} in {path}. Give --person from 1 to {len(meshes)}, "
            "counting faces from the left."
        )
    face = Face(meshes[person - 1])
    if face.yaw_deg > _MAX_YAW_DEG:
        raise SegueError(
            f"The face in {path} is turned too far to one side: {face.yaw_deg:.1f} degrees, and "
            f"the limit is {_MAX_YAW_DEG}. Give a photo from the front."
        )
    if face.unit_px < _MIN_UNIT_PX:
        raise SegueError(
            f"The face in {path} is too small: its eyes span {int(face.unit_px)} pixels, and "
            f"{_MIN_UNIT_PX} are needed. Give a closer photo, or a larger --size."
        )
    mouth = face.mesh[[61, 291, 13, 17], :2]
    if (mouth < 0).any() or (mouth >= frame.format.size).any():
        raise SegueError(f"The mouth is cut off by the edge of {path}. Give a photo that shows it.")
    return face, person, len(meshes)
