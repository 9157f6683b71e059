"""Synthesize training speech for `segue train face --voices` with Piper, from random words.

Each sentence's mouth parameters are computed from Piper's phoneme alignment.

    pip install piper-tts huggingface_hub
    python -m benchmarks.portraits.voices VOICES

The words are the most frequent in Whisper's vocabulary; the voices are in the public domain.
"""

import json
import sys
import wave
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.patch_voice_with_alignment import add_alignment_output

from benchmarks.portraits.visemes import compute_mouth_parameters

# The sentence count of each voice.
VOICES = {
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium": 260,
    "en/en_US/john/medium/en_US-john-medium": 260,
}


def load_common_words():
    ranks = json.loads(
        Path(hf_hub_download("openai/whisper-tiny", "vocab.json")).read_text("utf-8")
    )
    tokens = [token[1:] for token in sorted(ranks, key=ranks.get) if token.startswith("Ġ")]
    return [word for word in tokens if word.isascii() and word.islower() and len(word) > 1][:5000]


def generate_sentence(words, rng):
    weights = 1 / (np.arange(len(words)) + 40)
    clauses = (
        " ".join(rng.choice(words, rng.integers(4, 11), p=weights / weights.sum()))
        for _ in range(2)
    )
    return ", ".join(clauses) + rng.choice([".", ".", "?", "!"])


def load_voice(name):
    model_path, config_path = (
        hf_hub_download("rhasspy/piper-voices", name + suffix) for suffix in (".onnx", ".onnx.json")
    )
    model = onnx.load(model_path)
    add_alignment_output(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    config = PiperConfig.from_dict(json.loads(Path(config_path).read_text("utf-8")))
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return PiperVoice(session=session, config=config)


def main(directory):
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_seed(0)
    rng, words = np.random.default_rng(0), load_common_words()
    for name, count in VOICES.items():
        voice, voice_directory = load_voice(name), directory / Path(name).name
        voice_directory.mkdir(parents=True, exist_ok=True)
        for index in range(count):
            config = SynthesisConfig(length_scale=rng.uniform(0.75, 1.1), noise_w_scale=1.0)
            with wave.open(str(voice_directory / f"{index:03}.wav"), "wb") as file:
                alignments = voice.synthesize_wav(
                    generate_sentence(words, rng), file, config, include_alignments=True
                )
            durations_s = [item.num_samples / voice.config.sample_rate for item in alignments]
            mouth = compute_mouth_parameters([item.phoneme for item in alignments], durations_s)
            np.save(voice_directory / f"{index:03}.npy", mouth)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
