"""The alignment error of overlap detection, and its rejection rate for unrelated takes.

    python -m benchmarks.overlap DATA_DIRECTORY [--tuning]

A retake is simulated from the same piece: its tempo drifts by up to 6% (WSOLA, which preserves
pitch), it is filtered, reverberated and attenuated, and each take has independent noise at -25 dB.
The error is measured at each attack. Negative pairs are two different pieces, or takes in reverse
order. The constants were tuned on every second piece, which only `--tuning` uses.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import signal

from segue.audio.onsets import SAMPLE_RATE_HZ, find_onsets
from segue.audio.overlap import find_overlap_in_samples
from segue.media.audio import list_audio_streams, read_mono
from segue.synthetic import MarimbaTake


def simulate_retake(samples, start_s, tempo, rng):
    """Return the audio from `start_s` at `tempo`, and matching source and output times [2, N]."""
    grain, hop, radius = 720, 360, 120
    output, starts, position = np.zeros(2 * len(samples)), [], start_s * SAMPLE_RATE_HZ
    while position + 2 * grain < len(samples):
        start = int(position)
        if starts:
            template = samples[starts[-1] + hop :][:grain]
            window = samples[start - radius : start + radius + grain]
            start += int(np.correlate(window, template).argmax()) - radius
        output[len(starts) * hop :][:grain] += samples[start : start + grain] * np.hanning(grain)
        starts.append(start)
        position += hop * (tempo + 0.02 * np.sin(len(starts) / 40))
    output = signal.lfilter([1, -0.6], 1, output[: len(starts) * hop])
    impulse_response = 0.008 * rng.standard_normal(6000) * np.geomspace(1, 1e-3, 6000)
    output = 0.6 * (output + signal.fftconvolve(output, impulse_response)[: len(output)])
    return output, (np.array([starts, hop * np.arange(len(starts))]) + hop) / SAMPLE_RATE_HZ


def add_noise(samples, rng):
    return (samples + rng.standard_normal(len(samples)) * samples.std() / 18).astype(np.float32)


def generate_real_cases(data, is_tuning, rng):
    paths = sorted([*(data / "music").glob("*.ogg"), *(data / "musicians").glob("*.mp4")])
    for path in filter(list_audio_streams, paths[0 if is_tuning else 1 :: 2]):
        samples = read_mono(path, sample_rate=SAMPLE_RATE_HZ)
        samples = samples[-50 * SAMPLE_RATE_HZ :][: 30 * SAMPLE_RATE_HZ]
        duration_s = len(samples) / SAMPLE_RATE_HZ
        for tempo in (0.96, 1.04) if duration_s > 8 else ():
            end_s = duration_s * rng.uniform(0.6, 0.7)
            second, time_map = simulate_retake(samples, end_s - duration_s**0.5, tempo, rng)
            yield path.stem, samples[: int(end_s * SAMPLE_RATE_HZ)], second, time_map


def generate_synthetic_cases(is_tuning):
    for melody in range(0 if is_tuning else 1, 12, 2):
        bpm = 94 + melody + (melody > 5)
        first = MarimbaTake(seed=melody, duration_s=14.4).sound(SAMPLE_RATE_HZ)
        retake = MarimbaTake(seed=99, melody=melody, first_beat=16, bpm=bpm, duration_s=12)
        time_map = [[9.6, 19.6], [0, 1000 / bpm]]
        yield f"marimba {melody}", first, retake.sound(SAMPLE_RATE_HZ), time_map


def print_alignment_errors(kind, cases):
    errors_ms, failures = [], []
    for name, first, second, time_map in cases:
        overlap = find_overlap_in_samples(first, second)
        if overlap is None:
            failures.append(f"{name} (rejected)")
            continue
        errors_s = overlap.second_s - np.interp(overlap.first_s, *time_map)
        if np.median(np.abs(errors_s)) > 0.1:
            failures.append(f"{name} (wrong bar)")
            continue
        attack_errors_s = np.interp(find_onsets(first), overlap.first_s, errors_s, np.nan, np.nan)
        errors_ms.extend(1000 * np.abs(attack_errors_s[np.isfinite(attack_errors_s)]))
    median, p95 = np.percentile(errors_ms, [50, 95])
    print(f"{kind}: {len(cases) - len(failures)} of {len(cases)} found", *failures, sep="\n  ")
    print(f"  error at {len(errors_ms)} attacks: median {median:.1f} ms, 95% within {p95:.1f} ms")


def print_false_positives(cases):
    pairs = [(a[0], a[1], b[2]) for a, b in zip(cases, cases[2:] + cases[:2], strict=True)]
    pairs += [(f"{name} reversed", second, first) for name, first, second, _ in cases]
    accepted = [name for name, first, second in pairs if find_overlap_in_samples(first, second)]
    summary = f"  {len(pairs) - len(accepted)} of {len(pairs)} negative pairs rejected"
    print(summary, *accepted, sep="\n  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    datasets = {
        "real": generate_real_cases(options.data, options.tuning, rng),
        "synthetic": generate_synthetic_cases(options.tuning),
    }
    for kind, dataset in datasets.items():
        cases = [
            (name, add_noise(first, rng), add_noise(second, rng), time_map)
            for name, first, second, time_map in dataset
        ]
        print_alignment_errors(kind, cases)
        print_false_positives(cases)


if __name__ == "__main__":
    main()
