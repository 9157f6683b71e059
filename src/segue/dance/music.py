"""The music that `sync` aligns a dance with: the output's audio, and its beat times."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from segue.audio.beats import SAMPLE_RATE_HZ, find_beats
from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.core.times import Span, format_time
from segue.dance.beat_files import read_beats
from segue.dance.drift_correction import EvidenceThreshold
from segue.dance.source import DanceSource
from segue.media import audio
from segue.media.video import Video
from segue.timeline.plan import AudioSegment

# The excerpt under a short dance is too short for a reliable tempo estimate.
_CONTEXT_S = 20
_FADE_OUT_S = 1.0
_DURATION_TOLERANCE_S = Fraction(1, 10)
_SOURCE_AUDIO_THRESHOLD = EvidenceThreshold(min_evidence=0.5, requires_best_tempo=False)
_BEATS_ONLY_THRESHOLD = EvidenceThreshold(min_evidence=3.0, requires_best_tempo=True)
_EXTERNAL_MUSIC_THRESHOLD = EvidenceThreshold(min_evidence=40.0, requires_best_tempo=True)


@dataclass(frozen=True)
class Music:
    """The audio and beats for one output."""

    start: Fraction
    """Seconds into the music at which the output starts."""
    beats_s: Array
    """In output seconds. They extend beyond both ends of the output if the music does."""
    audio_segments: list[AudioSegment]
    evidence_threshold: EvidenceThreshold
    warnings: list[str]


def load_music(
    dance: DanceSource,
    *,
    music: PathLike | None,
    beats: PathLike | None,
    bpm: float | None,
    music_start: Fraction,
    audio_track: int | None,
) -> Music:
    """Load `music`, or else the dance's audio. Times in `beats` are seconds into that file.

    Raises `SegueError` if fewer than two beats fall within the dance.
    """
    if bpm is not None and beats is not None:
        raise SegueError("--beats already sets the tempo. Leave out --bpm.")
    start, duration = music_start + (dance.span.start if music is None else 0), dance.duration
    span = Span(start, start + duration)
    source: Video | str | None = None
    threshold = _BEATS_ONLY_THRESHOLD
    if music is not None:
        source, threshold = str(music), _EXTERNAL_MUSIC_THRESHOLD
    elif dance.video is not None and audio.list_audio_streams(dance.video):
        source, threshold = dance.video, _SOURCE_AUDIO_THRESHOLD
    audio.check_audio_track(audio_track, [] if source is None else [source])
    stream = None if source is None else audio.require_audio_stream(source, audio_track)
    segments, warnings = [], list[str]()
    if source and stream:
        segment, warnings = _trim_audio(source, stream, start, duration)
        segments = [segment if music is None else replace(segment, audio_track=audio_track)]
    if beats is not None:
        beats_s, origin = read_beats(beats), str(beats)
    elif stream is not None:
        beats_s, origin = _detect_beats(stream, span, bpm), str(stream.path)
    elif bpm is not None:
        beats_s = float(start) + np.arange(0, float(duration) + 120 / bpm, 60 / bpm)
        origin = "--bpm"
    else:
        raise SegueError(f"{dance.path} has no audio to follow. Give --music, --beats or --bpm.")
    beats_s = beats_s - float(start)
    if np.count_nonzero((beats_s >= 0) & (beats_s <= float(duration))) < 2:
        advice = "Choose another passage with --music-start, or other --music."
        if beats is not None:
            advice = "Its times must be seconds into the music."
        elif bpm is None:
            advice = "Give its tempo with --bpm, its beats with --beats, or other --music."
        raise SegueError(f"No beat was found in {origin} at {span} s. {advice}")
    if not warnings and beats_s[-1] < duration - 3 * np.median(np.diff(beats_s)):
        warnings = [f"The beats end {beats_s[-1]:.1f} s into the dance; the rest is not retimed."]
    return Music(start, beats_s, segments, threshold, warnings)


def _trim_audio(
    source: Video | str, stream: audio.AudioStream, start: Fraction, duration: Fraction
) -> tuple[AudioSegment, list[str]]:
    """Return the audio, with a fade-out if it is truncated, and a warning if it is too short."""
    remaining = stream.end - start
    if remaining <= 0:
        raise SegueError(
            f"{stream.path} lasts {format_time(stream.end)} s, so nothing is left after "
            f"{format_time(start)} s. Give an earlier --music-start."
        )
    is_entire_video = isinstance(source, Video) and duration == source.duration
    is_truncated = remaining > duration + _DURATION_TOLERANCE_S and not is_entire_video
    fade_out_s = min(_FADE_OUT_S, float(duration) / 4) * is_truncated
    segment = AudioSegment(source, start, duration, fade_out_s=fade_out_s)
    if remaining >= duration - _DURATION_TOLERANCE_S:
        return segment, []
    return segment, [
        f"The music is too short: it ends {float(duration - remaining):.1f} s before the dance, "
        "which continues in silence. Give an earlier --music-start, or a shorter --span."
    ]


def _detect_beats(stream: audio.AudioStream, span: Span, bpm: float | None) -> Array:
    padded = Span(max(span.start - _CONTEXT_S, Fraction(0)), min(span.end + _CONTEXT_S, stream.end))
    samples = audio.read_mono(stream, sample_rate=SAMPLE_RATE_HZ, span=padded)
    return float(padded.start) + find_beats(samples, bpm=bpm)
