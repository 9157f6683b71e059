"""Pause detection against the word times of the GRID corpus, at increasing noise levels.

    python -m benchmarks.pauses DATA_DIRECTORY [--tuning]

Sentences are concatenated in groups of ten. A word is clipped if more than 10 ms of it is removed.
Word times often include the silent opening of the lips, so audible clipping is also counted: over
20 ms that, before noise was added, was within 35 dB of the recording's peak.
"Removed" is the fraction of the removable time: each pause, less the duration to keep.
The baseline is a gate at 4% of the peak level, with the same durations. The detector's constants
were tuned on every third sentence and every second piece of music, which only `--tuning` uses.
"""

import argparse
import csv
from collections import defaultdict
from itertools import batched
from pathlib import Path

import numpy as np
from scipy import signal

from segue.audio.pauses import DEFAULT_KEEP_PAUSE_S, DEFAULT_MIN_PAUSE_S, detect_pauses
from segue.audio.voice_activity import SAMPLE_RATE_HZ
from segue.core.arrays import find_runs
from segue.media.audio import read_mono

MUSICIANS = ("accordion_tv", "drums_Qowmc0P9ic", "harp_6zlMP", "raga_ensemble", "violin_urmp")
NOISES = [("none", 0)] + [(kind, snr) for kind in ("hiss", "fan", "echo") for snr in (20, 10, 5)]


def read_corpus(data, is_tuning):
    """Yield each recording's samples, and its words' start and end seconds [words, 2]."""
    words = defaultdict(list)
    with (data / "grid" / "alignments.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["word"] not in ("sil", "sp"):
                words[row["file"]].append((float(row["start_s"]), float(row["end_s"])))
    names = [name for index, name in enumerate(words) if (index % 3 == 0) == is_tuning]
    for group in batched(names, 10, strict=False):
        sentences = [read_mono(data / name, sample_rate=SAMPLE_RATE_HZ) for name in group]
        starts_s = np.cumsum([0, *map(len, sentences)])[:-1] / SAMPLE_RATE_HZ
        times_s = [np.add(words[name], start) for name, start in zip(group, starts_s, strict=True)]
        yield np.concatenate(sentences), np.concatenate(times_s)


def measure_speech_rms(samples, words):
    bounds = (words * SAMPLE_RATE_HZ).astype(int)
    return np.concatenate([samples[start:stop] for start, stop in bounds]).std()


def add_noise(samples, words, kind, snr_db):
    """Return `samples` with noise `snr_db` below the words. `echo` is a fan and reverberation."""
    if kind == "none":
        return samples
    rng = np.random.default_rng(len(samples))
    noise, times_s = rng.standard_normal(len(samples)), np.arange(len(samples)) / SAMPLE_RATE_HZ
    if kind != "hiss":
        noise = signal.lfilter([1], [1, -0.95], noise) * (1 + 0.1 * np.sin(2 * np.pi * times_s / 3))
        noise += sum(np.sin(2 * np.pi * 50 * order * times_s) / order for order in (1, 2, 3))
    if kind == "echo":
        impulse_response = 0.03 * rng.standard_normal(8000) * 10 ** (-3 * times_s[:8000] / 0.5)
        samples = samples + signal.fftconvolve(samples, impulse_response)[: len(samples)]
    noise = noise / noise.std() * measure_speech_rms(samples, words) / 10 ** (snr_db / 20)
    return (samples + noise).astype(np.float32)


def detect_with_gate(samples, keep_pause_s):
    level = np.abs(samples[: len(samples) // 320 * 320]).reshape(-1, 320).max(axis=1)
    pauses = [(run.start / 50, run.stop / 50) for run in find_runs(level < 0.04 * level.max())]
    return [
        (start_s + keep_pause_s / 2, end_s - keep_pause_s / 2)
        for start_s, end_s in pauses
        if end_s - start_s >= DEFAULT_MIN_PAUSE_S
    ]


def detect_with_segue(samples, keep_pause_s):
    padded = np.pad(samples, SAMPLE_RATE_HZ)[None]

    def read_samples(start, count):
        return padded[:, SAMPLE_RATE_HZ + start :][:, :count]

    spans = detect_pauses(read_samples, len(samples), DEFAULT_MIN_PAUSE_S, keep_pause_s)
    return [(float(span.start), float(span.end)) for span in spans]


def compute_covered_s(spans, covers):
    """Return the seconds of each of `spans` that intersect `covers`."""
    covers = np.reshape(covers, (-1, 2))
    overlaps_s = np.minimum(spans[:, 1:], covers[:, 1]) - np.maximum(spans[:, :1], covers[:, 0])
    return np.maximum(overlaps_s, 0).sum(axis=1)


def find_audible_frames(samples, words):
    """Return the 10 ms spans inside `words` that are within 35 dB of the peak."""
    level = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(axis=1)
    frames = (np.flatnonzero(level > level.max() / 10 ** (35 / 20))[:, None] + (0, 1)) / 100
    return frames[compute_covered_s(frames, words) > 0.009]


def print_noise_table(corpus, keep_pause_s):
    print("| Noise | Detector | Words clipped | Audibly | Removed |\n" + "| --- " * 5 + "|")
    for kind, snr_db in NOISES:
        recordings = [
            (add_noise(clean, words, kind, snr_db), words, find_audible_frames(clean, words))
            for clean, words in corpus
        ]
        for name, detector in (("segue", detect_with_segue), ("gate", detect_with_gate)):
            clipped_count, audible_count, removed_s, removable_s = 0, 0, 0, 0
            for samples, words, audible_frames in recordings:
                spans = detector(samples, keep_pause_s)
                gaps = np.column_stack([words[:-1, 1], words[1:, 0]])
                gaps = gaps[gaps[:, 1] - gaps[:, 0] >= DEFAULT_MIN_PAUSE_S]
                gaps += np.array([0.5, -0.5]) * keep_pause_s
                removed_frames = audible_frames[compute_covered_s(audible_frames, spans) > 0.005]
                clipped_count += np.sum(compute_covered_s(words, spans) > 0.01)
                audible_count += np.sum(compute_covered_s(words, removed_frames) > 0.021)
                removed_s += compute_covered_s(gaps, spans).sum()
                removable_s += np.diff(gaps).sum()
            label = "as recorded" if kind == "none" else f"{kind}, {snr_db} dB"
            fraction = removed_s / removable_s
            print(f"| {label} | {name} | {clipped_count} | {audible_count} | {fraction:.0%} |")


def print_music_table(data, corpus, is_tuning, keep_pause_s):
    """Print the seconds that are removed with and without background music."""
    videos = (data / "musicians" / f"{name}.mp4" for name in MUSICIANS)
    paths = sorted([*(data / "music").glob("*.ogg"), *videos])[0 if is_tuning else 1 :: 2]
    print("\n| Music below the words | Seconds removed | Without music |\n" + "| --- " * 3 + "|")
    pieces = [read_mono(path, sample_rate=SAMPLE_RATE_HZ) for path in paths]
    for below_db in (10, 20, 30, 40):
        removed_s = np.zeros(2)
        for index, piece in enumerate(pieces):
            # The middle of a piece is looped, since its ends are silent.
            loop = piece[len(piece) // 10 : -len(piece) // 5]
            for clean, words in corpus[index::3][:3]:
                gain = measure_speech_rms(clean, words) / loop.std() / 10 ** (below_db / 20)
                mixes = clean + gain * np.resize(loop, len(clean)), clean
                removed_s += [np.diff(detect_with_segue(mix, keep_pause_s)).sum() for mix in mixes]
        print(f"| {below_db} dB | {removed_s[0]:.1f} | {removed_s[1]:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--keep-pause", type=float, default=DEFAULT_KEEP_PAUSE_S)
    options = parser.parse_args()
    corpus = list(read_corpus(options.data, options.tuning))
    print(f"{sum(len(words) for _, words in corpus)} words, keeping {options.keep_pause} s\n")
    print_noise_table(corpus, options.keep_pause)
    print_music_table(options.data, corpus, options.tuning, options.keep_pause)


if __name__ == "__main__":
    main()
