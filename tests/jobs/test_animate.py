"""`segue animate`, measured by tracking the face in its output."""

import struct

import cv2
import numpy as np
import pytest

import segue
from segue.media.frame import Frame
from segue.media.video import open_video
from segue.portrait.face import Face
from segue.portrait.face_detection import find_faces, track_face
from segue.synthetic import Portrait, Voice
from segue.synthetic.appearance import PLAYER
from tests.media.fixtures import read_audio

IMAGE = Portrait().picture()
# The mouth is open at 0.98 s and 1.5 s, and the lips meet at 1.23 s. Both ends are silent.
VOICE = Voice(".aamaa.")
OPEN_INDICES, CLOSED_INDICES = [24, 36], [2, 59]
LIP_HEIGHT, JAW_DROP, INNER_LIP_GAP = 0, 1, 5  # indices in `Face.measurements`


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return VOICE.write(tmp_path_factory.mktemp("speech") / "speech.wav")


def write_image(path, rgb):
    cv2.imwrite(str(path), rgb[..., [2, 1, 0, 3][: rgb.shape[2]]] if rgb.ndim == 3 else rgb)
    return path


def animate_image(path, speech, **options):
    return open_video(segue.animate(path, speech, path.with_suffix(".mp4"), **options).output)


def measure_detected_faces(frames):
    return np.array([Face(find_faces(frame)[0]).measurements for frame in frames])


def measure_tracked_face(video):
    return np.array([Face(mesh).measurements for mesh in track_face(video.iter_frames())])


def test_animate_opens_the_mouth_on_vowels_and_closes_it_on_m_and_silence(tmp_path, speech):
    video = animate_image(write_image(tmp_path / "a.png", IMAGE), speech, still=True)
    measurements = measure_tracked_face(video)
    lips, jaw = (measurements - measurements[0])[:, [LIP_HEIGHT, JAW_DROP]].T
    assert lips[OPEN_INDICES].min() > 0.07 and jaw[OPEN_INDICES].min() > 0.02
    assert lips[27:33].min() < 0.4 * lips[OPEN_INDICES].min()
    assert np.abs(lips[CLOSED_INDICES]).max() < 0.015
    samples, sample_rate = read_audio(video.path)
    assert (video.format.size, video.frame_rate) == ((512, 512), 25)
    assert float(video.duration) == pytest.approx(len(VOICE.samples()) / sample_rate, abs=0.04)
    assert np.corrcoef(samples[0, :40_000], VOICE.samples()[:40_000])[0, 1] > 0.99
    assert video.metadata["comment"].startswith("Synthetic")


def test_animate_adds_blinks_and_head_motion_unless_still(tmp_path, speech):
    source_luma, upper_face = Frame.from_rgb(IMAGE).planes[0].astype(int), np.s_[:275]
    still = animate_image(write_image(tmp_path / "a.png", IMAGE), speech, still=True, crf=0)
    for frame in still.iter_frames():
        assert np.abs(frame.planes[0] - source_luma)[upper_face].max() <= 1
    moving = animate_image(write_image(tmp_path / "b.png", IMAGE), speech, crf=0)
    meshes = np.array(list(track_face(moving.iter_frames())))
    assert 1 < np.ptp(meshes[:, 1, :2], axis=0).max() < 12
    lumas = [frame.planes[0] for frame in moving.iter_frames()]
    sclera_areas = [np.sum(luma[235:275, 195:320] > 195) for luma in lumas]
    assert min(sclera_areas) < 0.15 * np.median(sclera_areas)
    sharpness = [cv2.Laplacian(lumas[index], cv2.CV_32F).std() for index in (0, 45)]
    assert sharpness[1] > 0.9 * sharpness[0]


def test_animate_closes_an_open_mouth_in_silence(tmp_path, speech):
    video = animate_image(write_image(tmp_path / "a.png", IMAGE), speech, still=True)
    (open_frame,) = video.iter_frames([24])
    report = segue.animate(
        write_image(tmp_path / "open.png", open_frame.to_rgb()),
        Voice(".").write(tmp_path / "silence.wav"),
        tmp_path / "silence.mp4",
    )
    frames = Frame.from_rgb(IMAGE), open_frame, *open_video(report.output).iter_frames([5])
    closed_gap, open_gap, output_gap = measure_detected_faces(frames)[:, INNER_LIP_GAP]
    assert output_gap < closed_gap + 0.3 * (open_gap - closed_gap)
    assert "mouth stays closed" in report.warnings[0]


def write_rotated_jpeg(path, rgb):
    """Store `rgb` rotated by 90 degrees, with the EXIF orientation that restores it."""
    content = cv2.imencode(".jpg", np.rot90(rgb[..., ::-1]))[1].tobytes()
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHII", 8, 1, 0x112, 3, 1, 6) + bytes(4)
    segment = b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
    path.write_bytes(content[:2] + segment + content[2:])
    return path


ALPHA = np.pad(np.full((472, 512), 255, np.uint8), [(40, 0), (0, 0)])
ROLL = cv2.getRotationMatrix2D((256, 256), 35, 1)
IMAGE_VARIANTS = {
    "exif.jpg": (IMAGE[:, 40:-40], (432, 512)),
    "alpha.png": (np.dstack([IMAGE * (ALPHA[..., None] > 0), ALPHA]), (512, 512)),
    "gray.png": (IMAGE[:511, :509, 1], (510, 512)),
    "16-bit.tif": (IMAGE.astype(np.uint16) * 257, (512, 512)),
    "rolled.webp": (cv2.warpAffine(IMAGE, ROLL, (512, 512)), (512, 512)),
    "dark.png": ((IMAGE / 255) ** 2 * 150, (512, 512)),
}


@pytest.mark.parametrize("name", IMAGE_VARIANTS)
def test_animate_accepts_common_image_variants(tmp_path, speech, name):
    image, expected_size = IMAGE_VARIANTS[name]
    write_file = write_rotated_jpeg if name == "exif.jpg" else write_image
    video = animate_image(write_file(tmp_path / name, image), speech, still=True)
    frames = list(video.iter_frames([2, 24]))
    closed_height, open_height = measure_detected_faces(frames)[:, LIP_HEIGHT]
    assert video.format.size == expected_size and open_height - closed_height > 0.05
    assert name != "alpha.png" or frames[1].to_rgb()[:30].min() > 250
    assert name != "gray.png" or np.ptp(frames[1].to_rgb().astype(int), axis=2).max() <= 3


def test_animate_downscales_a_large_image_to_4096_pixels(tmp_path):
    path = write_image(tmp_path / "a.jpg", cv2.resize(IMAGE[:, 90:-90], (3320, 5120)))
    report = segue.animate(path, Voice("a").write(tmp_path / "a.wav"), tmp_path / "a.mp4")
    assert report.size == open_video(report.output).format.size == (2656, 4096)
    assert "reduced to 4096" in report.warnings[-1]


def test_animate_selects_the_requested_person_and_defaults_to_the_largest(tmp_path, speech):
    smaller = np.pad(Portrait(384, PLAYER).picture(), [(64, 64), (0, 0), (0, 0)], mode="edge")
    path = write_image(tmp_path / "two.png", np.hstack([smaller, IMAGE]))
    for person, expected_side in ((None, 1), (1, 0)):
        video = animate_image(path, speech, person=person, still=True, crf=0, overwrite=True)
        closed_frame, open_frame = video.iter_frames([2, 24])
        differences = np.hsplit(cv2.absdiff(closed_frame.planes[0], open_frame.planes[0]), [384])
        assert differences[expected_side].max() > 40 and differences[1 - expected_side].max() == 0
    with pytest.raises(segue.SegueError, match=r"no person 3.*from 1 to 2"):
        animate_image(path, speech, person=3, overwrite=True)


def test_animate_rejects_invalid_inputs_without_writing_output(tmp_path, speech):
    face, text = write_image(tmp_path / "face.png", IMAGE), tmp_path / "notes.jpg"
    text.write_text("plain text")
    (tmp_path / "empty").mkdir()
    cases = {
        "No face was found": (write_image(tmp_path / "wall.png", IMAGE[:, :100]), speech, {}),
        "not an image": (text, speech, {}),
        "has no audio": (face, face, {}),
        "too small": (face, speech, {"size": 80}),
        "has no speech.onnx": (face, speech, {"model": tmp_path / "empty"}),
    }
    for message, (*inputs, options) in cases.items():
        with pytest.raises(segue.SegueError, match=message):
            segue.animate(*inputs, tmp_path / "out.mp4", **options)
    assert not (tmp_path / "out.mp4").exists()


def test_animate_rejects_a_real_face_in_profile(tmp_path, speech, data):
    video = open_video(data / "speakers" / "remotion_take2.mp4")
    meshes = track_face(video.iter_frames(range(0, len(video), 3)))
    (frame,) = video.iter_frames([3 * int(np.nanargmax([Face(mesh).yaw_deg for mesh in meshes]))])
    with pytest.raises(segue.SegueError, match="turned too far"):
        animate_image(write_image(tmp_path / "profile.png", frame.to_rgb()), speech)


def test_animate_lip_motion_correlates_with_a_real_speaker(tmp_path, data):
    correlations = []
    for clip in sorted(data.glob("grid/s30/*.mp4"))[:2]:
        expected = measure_tracked_face(open_video(clip))[:, LIP_HEIGHT]
        (closed_frame,) = open_video(clip).iter_frames([int(expected.argmin())])
        path = write_image(tmp_path / f"{clip.stem}.png", closed_frame.to_rgb())
        actual = measure_tracked_face(animate_image(path, clip, still=True))[:, LIP_HEIGHT]
        correlations.append(np.corrcoef(expected[:74], actual[:74])[0, 1])
    assert min(correlations) > 0.6
