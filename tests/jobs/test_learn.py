import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import onnx
import pytest

import segue
from segue.bridging.context import BridgeContext
from segue.bridging.edit_points import build_edit_points
from segue.bridging.guided_planner import GuidedPlanner
from segue.bridging.planner import plan_bridges
from segue.core.progress import listening
from segue.core.times import Span
from segue.demos.method_comparison import compare_fill_methods, read_crops
from segue.media.audio import require_audio_stream
from segue.media.video import open_video
from segue.performer.archive import open_performer, write_performer
from segue.performer.training import trainer
from segue.portrait.face_detection import track_face
from segue.synthesis.mouth import measure_mouth_opening
from segue.synthetic import Dance, MarimbaTake, Portrait, Voice
from segue.timeline.edit import Clip, build_edit, build_remaining_clips, exclude_unplayed_frames
from segue.tracking.models import TrackingModels
from segue.tracking.sequence import track_frames
from tests.cli.subprocesses import run_cli
from tests.media.fixtures import read_audio, read_luma_planes

SIZE = (400, 300)
TAKE = MarimbaTake(seed=3, duration_s=3.6, size=SIZE)
GAPS = [range(start, start + 17) for start in (25, 70)]
SPANS = [(Fraction(gap.start, 30), Fraction(gap.stop, 30)) for gap in GAPS]
WRISTS = ["left_wrist", "right_wrist"]


def learn_by_steps(*takes, motion_steps=2, **options):
    """Run `learn` for a fixed step count, so that the result does not depend on machine load."""
    steps_per_minute = {"pose": motion_steps / 10, "picture": 0.4, "joint": 0.2}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "_STEPS_PER_MINUTE", steps_per_minute)
        patch.setattr(trainer, "_MAX_UNVALIDATED_MINUTES", 10)
        return segue.learn(*takes, **options)


def fill_without_and_with(performer, video, span, directory):
    """Return the reports of `fill` without `performer` and with it."""
    unguided = segue.fill(video, directory / "unguided.mp4", span=span)
    return unguided, segue.fill(video, directory / "guided.mp4", span=span, performer=performer)


def track_wrists(path):
    tracks = (track_frames(open_video(path).iter_frames(gap))[0] for gap in GAPS)
    return np.vstack([track.view(WRISTS).keypoints for track in tracks])


def measure_mouth_openings(path):
    meshes = track_face(open_video(path).iter_frames(range(25, 50)))
    return np.array([measure_mouth_opening(mesh[:, :2]) for mesh in meshes])


def find_green_pixels(rgb):
    return rgb[..., 1].astype(int) - rgb[..., ::2].max(axis=-1) > 100


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("learn")


@pytest.fixture(scope="module")
def learned(directory):
    """Return the report of learning the marimba player, whose take is then deleted."""
    practice = MarimbaTake(seed=23, duration_s=45, size=SIZE).write(directory / "practice.mp4")
    outputs = {"output": directory / "player.performer", "report": directory / "learn.html"}
    report = learn_by_steps(practice, motion_steps=350, **outputs)
    practice.unlink()
    return report


@pytest.fixture(scope="module")
def green_performer(learned, directory):
    """Return the learned performer with a disabled generator that outputs only green."""
    generator = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        green (float[1, N] row) => (float[1, 3, 16, 16] picture)
        <float[1, 3, 1, 1] color = {0, 1, 0}, int64[4] shape = {1, 3, 16, 16}>
        { picture = Expand(color, shape) }
    """).SerializeToString()
    performer = open_performer(learned.output)
    weights = replace(performer.weights, generation_threshold=None)
    path = directory / "green.performer"
    write_performer(path, replace(performer, weights=weights, generator=generator))
    return open_performer(path)


@pytest.fixture(scope="module")
def take(directory):
    return TAKE.write(directory / "take.mp4")


def test_learn_reports_that_audio_predicts_motion_and_leaves_no_temporary_files(learned, directory):
    assert learned.sound_predicts and not learned.warnings
    assert learned.checks.body.error < 0.7 and learned.checks.body.shuffled > 1
    assert learned.checks.stones.error < 0.9 and learned.checks.stones.weight == 1
    assert learned.footage_s == pytest.approx(45, abs=0.1)
    assert learned.curves["Sound to pose"][-1] < 0.5 * learned.curves["Sound to pose"][0]
    assert " predicts this performer" in (directory / "learn.html").read_text("utf-8")
    assert not [*directory.glob("*.npz"), *directory.glob(".*")]


def test_fill_moves_the_wrists_to_match_the_audio(learned, take, tmp_path):
    other_mix = replace(TAKE, first_beat=2.5, size=(64, 48)).write(tmp_path / "mix.mov")
    variants = {
        "unguided": {},
        "guided": {"performer": learned.output},
        "other_mix": {"performer": learned.output, "audio": other_mix},
    }
    reports = {
        name: segue.fill(take, tmp_path / f"{name}.mov", span=SPANS, **options)
        for name, options in variants.items()
    }
    expected = track_wrists(take)
    errors_px = {
        name: np.linalg.norm(track_wrists(report.output) - expected, axis=2).mean()
        for name, report in reports.items()
    }
    assert errors_px["guided"] < 0.8 * min(errors_px["unguided"], errors_px["other_mix"])
    for bridge in reports["guided"].bridges:
        assert bridge.method == "performer" and set(bridge.origins) == {"retrieved", "padded"}
    samples = read_audio(reports["other_mix"].output)[0]
    assert samples == pytest.approx(read_audio(other_mix)[0], abs=1e-4)


def test_gap_in_a_training_take_does_not_retrieve_its_own_frames(learned, tmp_path):
    performer = open_performer(learned.output)
    video, gap = replace(performer.library), range(300, 313)
    edit = build_edit([video], [Clip(0, Fraction(0), video.duration)])
    mix = MarimbaTake(seed=23, duration_s=12, size=(64, 48)).write(tmp_path / "mix.mov")
    plan = plan_bridges(edit, [gap], performer=performer, mix=require_audio_stream(mix))
    (bridge,) = plan.bridges
    frame_ids = set().union(*(spec.source_frame_ids for spec in bridge.frame_specs))
    assert any(frame_id.source == 1 for frame_id in frame_ids)
    assert {frame_id.frame_index for frame_id in frame_ids}.isdisjoint(gap)


def test_frames_cut_from_a_training_take_are_excluded_from_retrieval(learned):
    performer, removed = open_performer(learned.output), range(300, 360)
    video = replace(performer.library)
    span = Span(video.get_frame_time(removed.start), video.get_frame_time(removed.stop))
    clips = build_remaining_clips(video, [span])
    edit = build_edit(exclude_unplayed_frames([video], clips), clips)
    context = BridgeContext(edit, build_edit_points(edit, edit.cuts)[0], 13, TrackingModels())
    planner = GuidedPlanner(edit, performer, None)
    costs = planner.predict_motion(context, context.windows[0]).exclusion_costs
    assert set(removed) <= set(np.flatnonzero(np.isinf(costs))) <= set(range(280, 380))


def test_fill_composites_generated_frames_at_the_wrists_without_torch(
    green_performer, take, tmp_path
):
    performer, output, report = (tmp_path / f"a.{end}" for end in ("performer", "mp4", "json"))
    write_performer(performer, green_performer.force_generation())
    process = run_cli(
        f"fill {take} --span 1-1.4 --performer {performer} -o {output} --report {report}",
        setup_code="import sys; sys.modules['torch'] = None",
    )
    assert process.returncode == 0, process.stderr
    (bridge,) = json.loads(report.read_text())["bridges"]
    assert bridge["origins"][0] == "padded" and bridge["origins"][5] == "generated"
    frames = open_video(output).iter_frames([29, 35])
    before, generated = (find_green_pixels(frame.to_rgb()) for frame in frames)
    joints = {name: np.rint(xy[::-1]).astype(int) for name, xy in TAKE.joints(35 / 30).items()}
    assert all(generated[*joints[wrist]] for wrist in WRISTS)
    assert not generated[*joints["nose"]] and not before.any()


def test_method_comparison_shows_each_method_under_its_label(green_performer, take):
    gap, box = GAPS[0], green_performer.database.box
    gaps, crops = compare_fill_methods(take, green_performer.path, SPANS[:1])
    assert gaps == [list(gap)]
    ends = read_crops(take, [gap.start - 1, gap.stop], box)
    assert np.array_equal(crops["Hard cut"], [ends[0]] * 8 + [ends[1]] * 9)
    generated = [name for name in crops if find_green_pixels(np.array(crops[name])).any()]
    assert generated == ["Generator alone"]
    expected = np.array(read_crops(take, gaps[0], box), np.float32)
    errors = {name: np.mean((images - expected) ** 2) for name, images in crops.items()}
    assert errors["All together"] < 0.9 * min(errors["Padding alone"], errors["Hard cut"])


def test_join_accepts_a_performer_and_a_mix(learned, take, tmp_path):
    takes = f"{take}@0-1.2", f"{take}@2.1-3.3"
    report = segue.join(takes, output=tmp_path / "a.mov", performer=learned.output, audio=take)
    assert report.bridges[0].made_frames and "lasts 3.6" in report.warnings[-1]
    assert read_audio(report.output)[0] == pytest.approx(read_audio(take)[0][:, :115_200], abs=1e-4)


def test_fill_ignores_the_performer_for_another_person_and_warns(learned, tmp_path):
    dance = Dance(duration_s=1.5, size=SIZE).write(tmp_path / "dance.mp4")
    unguided, guided = fill_without_and_with(learned.output, dance, "0.6-0.8", tmp_path)
    assert "another person or set" in guided.warnings[-1]
    assert np.array_equal(read_luma_planes(unguided.output), read_luma_planes(guided.output))


def test_learn_resumes_reproducibly_and_disables_a_silent_performer(tmp_path):
    silent = MarimbaTake(duration_s=4, size=SIZE).write(tmp_path / "silent.mp4", sample_rate=None)

    def interrupt_last_stage(stage, *_):
        if stage == "Training end to end":
            raise KeyboardInterrupt

    with listening(interrupt_last_stage), pytest.raises(KeyboardInterrupt):
        learn_by_steps(silent, output=tmp_path / "resumed.performer")
    stages = {path.stem.rpartition("-")[2] for path in tmp_path.glob("learning-*.npz")}
    assert stages == {"pose", "picture"} and not list(tmp_path.glob("*.performer"))
    resumed = learn_by_steps(silent, output=tmp_path / "resumed.performer")
    assert resumed.curves == learn_by_steps(silent, output=tmp_path / "fresh.performer").curves
    assert not resumed.sound_predicts and "silent" in resumed.warnings[0]
    unguided, guided = fill_without_and_with(resumed.output, silent, "1-1.3", tmp_path)
    assert np.array_equal(read_luma_planes(unguided.output), read_luma_planes(guided.output))


def test_learned_mouth_improves_fill_and_drives_a_portrait(tmp_path):
    portrait, rng = Portrait(256).write(tmp_path / "face.png"), np.random.default_rng(0)
    syllables = "".join(rng.choice(["ma", "maa", "mmo", "wa", "me", "mmma", "mu"], 175))
    training_video, video = tmp_path / "training.mp4", tmp_path / "test.mp4"
    speech = Voice(".maamaammmaamaa.").write(tmp_path / "test.wav")
    segue.animate(portrait, Voice(syllables).write(tmp_path / "training.wav"), training_video)
    segue.animate(portrait, speech, video)
    performer = tmp_path / "a.performer"
    learn_by_steps(training_video, output=performer, motion_steps=120)

    expected = measure_mouth_openings(video)
    unguided_error, guided_error = (
        np.abs(measure_mouth_openings(report.output) - expected).mean()
        for report in fill_without_and_with(performer, video, "1.2-1.8", tmp_path)
    )
    assert guided_error < 0.8 * unguided_error

    animated = segue.animate(
        portrait, speech, tmp_path / "animated.mp4", performer=performer
    ).output
    assert np.corrcoef(measure_mouth_openings(animated), expected)[0, 1] > 0.7
    # The performer changes the mouth, which is centered on row 164, and not the forehead.
    changes = np.abs(read_luma_planes(animated) - read_luma_planes(video))[25:50, :, 112:144]
    assert changes[:, 158:176].mean() > 3 * changes[:, 90:108].mean() > 0


def test_learn_rejects_bad_input_before_training(take, tmp_path, monkeypatch):
    cases = {
        r"a\.npz.*\.performer": ([take], {"output": tmp_path / "a.npz"}),
        "--minutes 0": ([take], {"minutes": 0}),
        "different aspect ratio": ([take, Dance(duration_s=0.1).write(tmp_path / "wide.mp4")], {}),
        "No person is tracked for 2 s": ([f"{take}@0-1"], {}),
    }
    for message, (takes, options) in cases.items():
        with pytest.raises(segue.SegueError, match=message):
            segue.learn(takes, **{"output": tmp_path / "a.performer", **options})
    monkeypatch.setattr("segue.core.extras.find_spec", lambda name: None)
    with pytest.raises(segue.SegueError, match=r"pip install .*'\.\[train\]'"):
        segue.learn(take, output=tmp_path / "a.performer")
