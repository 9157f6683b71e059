"""Caching of audio stream probes, and WAV output."""

import os

import pytest

from segue.media import audio
from segue.media.audio import check_audio_track, list_audio_streams, read_mono
from segue.media.video import downscale_video, open_video
from segue.media.wav import write_mono_wav
from tests.media.fixtures import AudioFixture, create_numbered_images, create_tone, write_test_video


def test_list_audio_streams_probes_each_file_once(tmp_path, monkeypatch):
    path, images = tmp_path / "a.mov", create_numbered_images(3)
    write_test_video(path, images, audio_streams=[AudioFixture(create_tone(1))])
    expected = list_audio_streams(path)
    video = open_video(path)
    for name in ("open_container", "open_video"):
        monkeypatch.setattr(audio, name, lambda *_: pytest.fail("The file was probed again."))
    check_audio_track(1, [path])
    for source in (path, str(path), video, downscale_video(video, 32)):
        assert list_audio_streams(source) == expected


@pytest.mark.parametrize("is_in_place", [False, True], ids=["replaced", "overwritten"])
def test_list_audio_streams_probes_again_after_file_changes(tmp_path, is_in_place):
    path, replacement = tmp_path / "a.wav", tmp_path / "b.wav"
    write_mono_wav(path, [create_tone(1)], 48000)
    write_mono_wav(replacement, [create_tone(1)], 24000)
    os.utime(path, (0, 0))
    assert list_audio_streams(path)[0].end == 1
    if is_in_place:
        path.write_bytes(replacement.read_bytes())
    else:
        os.utime(replacement, (0, 0))  # The size and modification time are now both unchanged.
        replacement.replace(path)
    assert list_audio_streams(path)[0].end == 2


def test_write_mono_wav_concatenates_and_clips_blocks(tmp_path):
    tone = create_tone(0.1)
    write_mono_wav(tmp_path / "a.wav", [tone, 4 * tone[0]], 48000)
    expected = [*tone[0], *(4 * tone[0]).clip(-1, 1)]
    assert read_mono(tmp_path / "a.wav", sample_rate=48000) == pytest.approx(expected, abs=1e-4)
