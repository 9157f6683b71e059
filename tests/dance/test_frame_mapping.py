"""Cut detection, and the mapping from source times to frame positions."""

from fractions import Fraction

import numpy as np
import pytest

from segue.dance.frame_mapping import choose_output_frame_rate, compute_frame_positions
from segue.dance.source import DanceSource
from segue.media.frame import Frame
from segue.media.writer import write_video
from segue.synthetic import Dance


@pytest.mark.parametrize("is_tracked", [False, True])
def test_find_cuts_detects_only_the_jump_cut(tmp_path, monkeypatch, is_tracked):
    dance = Dance(size=(320, 180))
    times = [Fraction(index, 30) for index in range(60)]
    images = (dance.picture(float(time) + 1.67 * (time >= 1)) for time in times)
    frames = (Frame.from_rgb(rgb, time=time) for rgb, time in zip(images, times, strict=True))
    write_video(tmp_path / "jump.mp4", frames, frame_rate=Fraction(30))
    source = DanceSource(tmp_path / "jump.mp4", span="0.2-2", person=None, model=None, fps=None)
    if is_tracked:
        assert source.tracks
        # The scores from tracking must be reused, with no second decoding pass.
        monkeypatch.delattr("segue.dance.source.compute_cut_scores")
    assert source.find_cuts().tolist() == [1]


def test_frame_positions_are_fractional_except_across_cut():
    frame_times = np.arange(6) / 30
    positions = compute_frame_positions(frame_times, np.arange(9) * 0.6 / 30, frame_times[[2]])
    assert positions == pytest.approx([0, 0.6, 1, 2, 2.4, 3, 3.6, 4.2, 4.8])


@pytest.mark.parametrize("fps", [120, 240])
def test_frame_positions_are_distinct_source_frames_at_high_frame_rate(fps):
    frame_rate = choose_output_frame_rate(Fraction(fps))
    source_s = np.cumsum(np.linspace(0.52, 2, 100)) / float(frame_rate)
    positions = compute_frame_positions(np.arange(3 * fps) / fps, source_s, np.zeros(0))
    assert frame_rate == 60
    assert not np.any(positions % 1)
    assert np.diff(positions).min() >= 1


def test_output_frame_rate_keeps_normal_rates_and_divides_high_ones():
    ntsc_rate = Fraction(60000, 1001)
    assert (
        choose_output_frame_rate(ntsc_rate) == choose_output_frame_rate(4 * ntsc_rate) == ntsc_rate
    )
    assert choose_output_frame_rate(Fraction(25)) == 25
