"""Files as phones, browsers, camcorders and screen recorders write them."""

from fractions import Fraction

import pytest

import segue
from segue.media.video import open_video
from tests.media.fixtures import read_audio, read_frame_times, read_frames

# Frame frame_count, duration in seconds, upright size, pixel aspect ratio and bit depth.
EXPECTED_BY_NAME = {
    "anamorphic_sar2_noaudio.mp4": (150, 5.0, (640, 360), "2", 8),
    "android_hlg10.mp4": (9, 0.3, (1920, 1080), "1", 10),
    "chrome_mediarecorder_noduration.webm": (185, 7.611, (640, 480), "1", 8),
    "fullrange_yuvj420p_vfr.mp4": (167, 5.589, (518, 488), "1", 8),
    "iphone14pro_hdr_rot90.mov": (4, 0.133, (720, 1280), "1", 10),
    "iphone_hevc_dolbyvision_rot90_editlist.mp4": (77, 2.568, (1080, 1920), "1", 10),
    "ntsc_sar11-12_ac3.mp4": (21, 0.701, (720, 480), "11/12", 8),
    "screen_vfr_noaudio.mp4": (63, 8.726, (3026, 1386), "1", 8),
    "sony_camcorder_ntsc.dv": (5, 0.167, (720, 480), "8/9", 8),
}


@pytest.mark.parametrize("name", EXPECTED_BY_NAME)
def test_open_video_reads_properties_of_device_files(data, name):
    frame_count, duration_s, size, pixel_aspect, bit_depth = EXPECTED_BY_NAME[name]
    video = open_video(data / "formats" / name)
    assert (len(video), round(float(video.duration), 3)) == (frame_count, duration_s)
    format = video.open_reader().read_frame(frame_count - 1).format
    assert (format.size, format.pixel_aspect) == (size, Fraction(pixel_aspect))
    assert (format.bit_depth, format.is_hdr) == (bit_depth, bit_depth > 8)
    assert video.unsupported_content == ()


@pytest.mark.parametrize(
    "name", ["audio_only_aac51_two_tracks.mp4", "coverart.m4a", "coverart.mp3"]
)
def test_open_video_rejects_audio_and_cover_art(data, name):
    with pytest.raises(segue.SegueError, match="no video stream"):
        open_video(data / "formats" / name)


def test_cut_preserves_timestamps_and_duration_of_browser_recording(data, tmp_path):
    source, output = data / "formats" / "chrome_mediarecorder_noduration.webm", tmp_path / "out.mov"
    report = segue.cut(source, output, remove="0-5", frames=0)
    kept_s = read_frame_times(source)[-report.frames :]
    # Some of its frames share a timestamp, and are moved a millisecond apart.
    assert read_frame_times(output) == pytest.approx(kept_s - kept_s[0], abs=0.0021)
    assert open_video(output).duration == pytest.approx(7.611 - kept_s[0])


def test_join_preserves_both_audio_streams_of_camcorder_file(data, tmp_path):
    source, output = data / "formats" / "sony_camcorder_ntsc.dv", tmp_path / "out.mov"
    segue.join(source, source, output=output, frames=0)
    assert len(read_frames(output)) == 10
    for index in range(2):
        actual, expected = (read_audio(path, index)[0][:, :4000] for path in (output, source))
        assert actual == pytest.approx(expected, abs=1e-6)
