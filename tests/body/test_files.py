import json

import numpy as np
import pytest

from segue import SegueError
from segue.body.files import read_keypoints, write_keypoints
from segue.body.skeleton import BODY, BODY_25, COCO_17
from segue.body.track import Track


def create_keypoints(x, step, joint_count=17, frame_count=12):
    """Return [T, J, 3]: a vertical line of joints that moves `step` px per frame."""
    x_positions = x + step * np.arange(frame_count)[:, None] + np.zeros(joint_count)
    return np.stack(np.broadcast_arrays(x_positions, 10.0 * np.arange(joint_count), 0.75), axis=2)


def write_json(path, document):
    path.write_text(json.dumps(document))
    return path


def build_results(*people, name=lambda frame: f"{frame}.jpg"):
    """Return COCO results. As in real output, the order of the people varies by frame."""
    return [
        {"image_id": name(frame), "keypoints": person[frame].ravel().tolist(), "idx": [0.0]}
        for frame in range(len(people[0]))
        for person in people[:: 1 if frame % 2 else -1]
    ]


@pytest.mark.parametrize("name", ["k.npz", "k.json", "frames"])
def test_keypoints_round_trip(tmp_path, name):
    values, times = create_keypoints(100, 2, joint_count=33), np.cumsum(np.arange(12)) / 100
    values[5, :, 2] = 0
    track = Track(values[..., :2], values[..., 2], times, BODY, person=2, cuts=times[[7]])
    write_keypoints(tmp_path / name, [track], name="take")
    (loaded,) = read_keypoints(tmp_path / name)
    presence, expected = track.presence, track.view(BODY_25)
    assert loaded.view(BODY_25).keypoints[presence] == pytest.approx(expected.keypoints[presence])
    assert loaded.view(BODY_25).confidence == pytest.approx(expected.confidence)
    assert (loaded.person, loaded.times.tolist(), loaded.cuts.tolist()) == (
        2,
        times.tolist(),
        [times[7]],
    )


def test_coco_results_without_identities_are_linked_and_numbered_from_the_left(tmp_path):
    left, right = create_keypoints(100, 3), create_keypoints(400, -3)
    tracks = read_keypoints(write_json(tmp_path / "r.json", build_results(right, left)), fps=25)
    assert [track.joints for track in tracks] == [COCO_17, COCO_17]
    assert np.array_equal([track.keypoints for track in tracks], [left[..., :2], right[..., :2]])
    assert tracks[0].times == pytest.approx(np.arange(12) / 25)


def test_coco_annotations_use_file_names_visibility_flags_and_track_ids(tmp_path):
    first, second = create_keypoints(100, 30), create_keypoints(265, 0)
    annotations = []
    for identity, person in ((7, second), (9, first)):
        person[..., 2] = [0, 1] + [2] * 15
        annotations += [
            {"image_id": 500 - frame, "track_id": identity, "keypoints": row.ravel().tolist()}
            for frame, row in enumerate(person)
        ]
    images = [{"id": 500 - i, "file_name": f"take2/frame_{i + 1:04d}.jp2"} for i in range(13)]
    file = write_json(tmp_path / "a.json", {"images": images, "annotations": annotations})
    tracks = read_keypoints(file, fps=30)
    moving = max(tracks, key=lambda track: np.ptp(track.keypoints[:, 5, 0]))
    assert np.array_equal(moving.keypoints[:12, 1:], first[:, 1:, :2])
    assert moving.confidence[0, :3].tolist() == [0, 0.5, 1]
    assert moving.presence.tolist() == [True] * 12 + [False]


def test_openpose_directory_may_have_missing_frames_and_joints(tmp_path):
    person = create_keypoints(100, 2, joint_count=25)
    for frame in (0, 1, 2, 4, 10):
        row = person[frame] * (np.arange(25) != 4 if frame == 1 else np.ones(25))[:, None]
        people = [{"person_id": [-1], "pose_keypoints_2d": row.ravel().tolist()}]
        write_json(
            tmp_path / f"take2_{frame:012d}_keypoints.json", {"version": 1.3, "people": people}
        )
    (track,) = read_keypoints(tmp_path, fps=30)
    assert np.flatnonzero(track.presence).tolist() == [0, 1, 2, 4, 10]
    assert track.confidence[1, 4] == 0
    assert track.keypoints == pytest.approx(person[:11, :, :2])


def test_3d_keypoints_are_projected_to_a_frontal_view_with_y_down(tmp_path):
    points = np.zeros((4, 17, 3), np.float16)
    points[:, 0], points[:, 11], points[:, 12] = (0, 1.5, 0), (0, 1, -0.25), (0, 1, 0.25)
    points[2, 0] = np.nan
    np.savez(tmp_path / "d.npz", keypoints=points, fps=60.0, space="3d_m")
    (track,) = read_keypoints(tmp_path / "d.npz")
    assert track.keypoints[2, [0, 11, 12]].tolist() == [[0, -1.5], [0.25, -1], [-0.25, -1]]
    assert track.confidence[:, 0].tolist() == [1, 1, 0, 1] and track.times[3] == 3 / 60


@pytest.mark.parametrize(
    ("document", "fps", "message"),
    [
        (build_results(create_keypoints(0, 1)), None, "--fps"),
        (build_results(create_keypoints(0, 1)), 0, "not a frame rate"),
        (build_results(create_keypoints(0, 1, joint_count=16)), 30, "16 joints"),
        (build_results(create_keypoints(0, 1), name=lambda frame: "me.jpg"), 30, "no frame number"),
        (
            build_results(create_keypoints(0, 1), name=lambda frame: 50_000 * frame),
            30,
            "not numbered like",
        ),
        ([{"image_id": 0, "keypoints": [1, 2]}], 30, "triples"),
        ({"version": 1.3, "people": []}, 30, "Specify the directory"),
        ({"format": 2, "frames": []}, 30, "Update Segue"),
        ({"title": "notes"}, 30, "not OpenPose or COCO"),
        ([1, 2], 30, "not OpenPose or COCO"),
    ],
)
def test_read_keypoints_rejects_invalid_json(tmp_path, document, fps, message):
    with pytest.raises(SegueError, match=message):
        read_keypoints(write_json(tmp_path / "k.json", document), fps=fps)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"keypoints": np.array([{}], object)}, "without pickled objects"),
        ({"points": np.zeros((3, 17, 2))}, "no array named keypoints"),
        ({"keypoints": np.zeros((3, 34))}, r"\(3, 34\)"),
        ({"keypoints": np.zeros((3, 17, 3)), "fps": 30}, "depth or confidence"),
        ({"keypoints": np.zeros((3, 17, 2)), "times": [0, 2, 1]}, "strictly increasing"),
    ],
)
def test_read_keypoints_rejects_invalid_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "k.npz", **arrays)
    with pytest.raises(SegueError, match=message):
        read_keypoints(tmp_path / "k.npz")
