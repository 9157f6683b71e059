import numpy as np
import pytest

from segue import SegueError
from segue.media.wav import write_mono_wav
from segue.portrait.training.utterances import read_audio_utterances


@pytest.mark.parametrize("frame_count", [0, 1])
def test_read_audio_utterances_rejects_too_few_frames(tmp_path, frame_count):
    write_mono_wav(tmp_path / "voice.wav", [np.zeros(16_000)], 16_000)
    np.save(tmp_path / "voice.npy", np.zeros((frame_count, 4)))
    with pytest.raises(SegueError, match="needs at least 2"):
        read_audio_utterances(tmp_path)
