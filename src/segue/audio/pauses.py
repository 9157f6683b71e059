"""Pause detection in speech: spans that can be removed without clipping a word.

    spans = find_pauses("talk.mp4", min_pause_s=0.6, keep_pause_s=0.25)

A pause is inactive in every channel of every audio stream. The audio is decoded twice: for all of
its band levels, and then for the spectra of its gaps.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress

import numpy as np
from scipy import ndimage

from segue.audio import voice_activity
from segue.audio.background_music import compute_spectrum, detect_pitches, detect_pulse, split_gaps
from segue.audio.voice_activity import FRAMES_PER_S, HOP_LENGTH, SAMPLE_RATE_HZ
from segue.core.arrays import Array, find_runs
from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.core.times import Span
from segue.media.audio import AudioStream, list_audio_streams, require_audio_stream
from segue.media.audio_overhang import measure_audio_lead, measure_audio_tail
from segue.media.span_reader import SpanReader
from segue.media.video import Video

DEFAULT_MIN_PAUSE_S = 0.6
DEFAULT_KEEP_PAUSE_S = 0.25

type SampleReader = Callable[[int, int], Array]
"""Maps (start, count) to float32 [channels, count] at `SAMPLE_RATE_HZ`; 0 outside the audio."""

_BLOCK_FRAMES, _BLOCK_MARGIN_FRAMES = 10 * FRAMES_PER_S, 2
_MIN_REMOVED_S = Fraction(1, 10)
_MIN_QUIET_S = 0.2
_MIN_CONTRAST_DB = 7  # between the voice and a pause, in the band with the most contrast
_MAX_VOICE_RANGE_DB = 30  # a channel that stays further below the loudest contains no voice
_UNUSED_CHANNEL_DB = 15  # a constant level this far below the loudest voice is channel noise
# A level that varies this much, within this range of the voice, is a performance and not noise.
_MAX_NOISE_STD_DB, _LOW_CONTRAST_DB = 2, 20
_GAP_BELOW_VOICE_DB, _WORD_EDGE_FRAMES = 20, 12
# The lower the signal-to-noise ratio, the more seconds of a word's edges the noise masks.
_SNRS_DB, _MASKED_S = (5, 15, 30), (0.36, 0.24, 0.08)
_MAX_MASKED_FRAMES = math.ceil(max(_MASKED_S) * FRAMES_PER_S)


@dataclass(frozen=True)
class _Channel:
    levels_db: Array
    """[frames, bands]."""
    band_voice_db: Array
    """[bands]."""
    voice_db: float
    is_active: Array
    """[frames]."""


def find_pauses(
    source: PathLike | Video,
    *,
    within: Sequence[Span] = (),
    min_pause_s: float = DEFAULT_MIN_PAUSE_S,
    keep_pause_s: float = DEFAULT_KEEP_PAUSE_S,
) -> list[Span]:
    """Return the spans to remove so that each pause of `min_pause_s` or more lasts `keep_pause_s`.

    More is kept where noise could mask the end of a word. Only the spans `within` are analyzed,
    concatenated; by default, the entire file. A `Video` is analyzed up to its last frame, and only
    on its `audio_track` if that is set. Raises `SegueError` if there is no audio, or if
    `min_pause_s` is not positive or is below `keep_pause_s`.
    """
    if not 0 < min_pause_s < math.inf:  # The studio passes this without the job's range check.
        raise SegueError(f"--min-pause {min_pause_s:g} is out of range. Give seconds above 0.")
    if keep_pause_s > min_pause_s:
        raise SegueError(
            f"--keep-pause {keep_pause_s:g} is out of range. Give seconds from 0 up to "
            f"--min-pause, which is {min_pause_s:g}."
        )
    streams = _select_streams(source)
    end = source.duration if isinstance(source, Video) else max(stream.end for stream in streams)
    with closing(SpanReader(streams, within or [Span(Fraction(0), end)], SAMPLE_RATE_HZ)) as reader:
        pauses = detect_pauses(reader.read_samples, reader.sample_count, min_pause_s, keep_pause_s)
        spans = [span for pause in pauses for span in reader.map_to_source(pause)]
    if isinstance(source, Video):
        # The output keeps audio that overhangs the frames only if it keeps the outermost frame.
        min_start = _MIN_REMOVED_S / 2 if measure_audio_lead(source) else Fraction(0)
        if measure_audio_tail(source):
            end -= 1 / source.frame_rate + _MIN_REMOVED_S / 2
        edges = ((max(span.start, min_start), min(span.end, end)) for span in spans)
        spans = [Span(start, stop) for start, stop in edges if start < stop]
    return spans


def find_quiet_spans(video: Video, within: Span) -> list[Span]:
    """Return the parts of `within` that are known to contain no word, in a video that has audio."""
    with closing(SpanReader(_select_streams(video), [within], SAMPLE_RATE_HZ)) as reader:
        starts = range(0, reader.sample_count, SAMPLE_RATE_HZ)
        if not any(reader.read_samples(start, SAMPLE_RATE_HZ).any() for start in starts):
            return [within]
        pauses = detect_pauses(reader.read_samples, reader.sample_count, _MIN_QUIET_S, 0)
        return [span for pause in pauses for span in reader.map_to_source(pause)]


def _select_streams(source: PathLike | Video) -> list[AudioStream]:
    has_selected_stream = isinstance(source, Video) and source.audio_track is not None
    streams = [] if has_selected_stream else list_audio_streams(source)
    return streams or [require_audio_stream(source)]


def detect_pauses(
    read_samples: SampleReader, sample_count: int, min_pause_s: float, keep_pause_s: float
) -> list[Span]:
    """Return what `find_pauses` does for `sample_count` samples, in seconds from the first."""
    channels = _analyze_channels(read_samples, sample_count)
    duration = Fraction(sample_count, SAMPLE_RATE_HZ)
    is_quiet = ~np.any([channel.is_active for channel in channels], axis=0)
    runs = (run for run in find_runs(is_quiet) if len(run) >= min_pause_s * FRAMES_PER_S)
    spans = list(filter(None, (_trim_pause(channels, run, keep_pause_s, duration) for run in runs)))
    return _drop_pauses_with_music(read_samples, channels, spans) if spans else []


def _analyze_channels(read_samples: SampleReader, sample_count: int) -> list[_Channel]:
    frame_count, margin = sample_count // HOP_LENGTH + 1, _BLOCK_MARGIN_FRAMES
    shape = len(read_samples(0, 0)), frame_count, len(voice_activity.BAND_EDGES_HZ) - 1
    levels_db = np.empty(shape, np.float16)
    for start in range(0, frame_count, _BLOCK_FRAMES):
        count = min(_BLOCK_FRAMES, frame_count - start)
        block = read_samples((start - margin) * HOP_LENGTH, (count + 2 * margin) * HOP_LENGTH)
        for channel_db, samples in zip(levels_db, block, strict=True):
            block_db = voice_activity.compute_band_levels(samples)
            channel_db[start:][:count] = block_db[margin:][:count]
    band_voices_db = np.array(list(map(voice_activity.measure_voice_db, levels_db)))
    channels = []
    for channel_db, band_voice_db in zip(levels_db, band_voices_db, strict=True):
        voice_db = float(max(band_voice_db.max(), band_voices_db.max() - _MAX_VOICE_RANGE_DB))
        is_active = voice_activity.detect_activity(channel_db, voice_db)
        channels.append(_Channel(channel_db, band_voice_db, voice_db, is_active))
    return channels


def _trim_pause(
    channels: Sequence[_Channel], frames: range, keep_pause_s: float, duration: Fraction
) -> Span | None:
    """Return the part of the inactive `frames` to remove, or None if they are not a pause."""
    loudest_db = max(channel.voice_db for channel in channels)
    start_s = frames.start / FRAMES_PER_S + keep_pause_s / 2
    end_s = frames.stop / FRAMES_PER_S - keep_pause_s / 2
    noisy_channels = []
    for channel in channels:
        # A minute is enough to measure, and keeps memory constant over hours of silence.
        levels_db = channel.levels_db[frames.start : frames.stop][: 60 * FRAMES_PER_S]
        noise_db = np.median(voice_activity.smooth_levels(levels_db, channel.voice_db), axis=0)
        contrast_db = channel.band_voice_db - noise_db
        if contrast_db.max() < _MIN_CONTRAST_DB:
            if noise_db.max() > loudest_db - _UNUSED_CHANNEL_DB:
                return None
            continue
        # Hiss can mask an entire "s" or "f", whose energy is in the top bands.
        snr_db = min(contrast_db.mean(), contrast_db[-3:].mean())
        masked_s = float(np.interp(snr_db, _SNRS_DB, _MASKED_S))
        first = max(frames.start - _MAX_MASKED_FRAMES, 0)
        for word in find_runs(channel.is_active[first : frames.stop + _MAX_MASKED_FRAMES]):
            if first + word.stop <= frames.start:
                start_s = max(start_s, (first + word.stop) / FRAMES_PER_S + masked_s)
            else:
                end_s = min(end_s, (first + word.start) / FRAMES_PER_S - 0.8 * masked_s)
        noisy_channels += [channel] if contrast_db.mean() < _LOW_CONTRAST_DB else []
    start = Fraction(round(1000 * start_s) if frames.start else 0, 1000)
    is_last = frames.stop == len(channels[0].is_active)
    end = duration if is_last else Fraction(round(1000 * end_s), 1000)
    if end - start < _MIN_REMOVED_S:
        return None
    span = Span(start, end)
    return None if any(_is_level_varying(channel, span) for channel in noisy_channels) else span


def _is_level_varying(channel: _Channel, span: Span) -> bool:
    levels_db = channel.levels_db[_slice_frames(span)][: 60 * FRAMES_PER_S]
    std_db = voice_activity.smooth_levels(levels_db, channel.voice_db).std(axis=0)
    return bool(np.median(std_db) > _MAX_NOISE_STD_DB)


def _drop_pauses_with_music(
    read_samples: SampleReader, channels: Sequence[_Channel], pauses: Sequence[Span]
) -> list[Span]:
    is_gap = np.ones(len(channels[0].is_active), bool)
    for channel in channels:
        # The lowest band is excluded, since rumble can be as loud as the voice.
        is_quiet = channel.levels_db[:, 1:].max(axis=1) < channel.voice_db - _GAP_BELOW_VOICE_DB
        is_gap &= is_quiet | ~channel.is_active
    is_gap = ndimage.minimum_filter1d(is_gap, 2 * _WORD_EDGE_FRAMES + 1)
    is_pause = np.zeros_like(is_gap)
    for pause in pauses:
        is_pause[_slice_frames(pause)] = True
    gaps = sorted([*find_runs(is_pause), *find_runs(is_gap & ~is_pause)], key=lambda gap: gap.start)
    segments = split_gaps(gaps)
    blocks = (read_samples(run.start * HOP_LENGTH, len(run) * HOP_LENGTH) for run in segments)
    spectra_db = np.array([list(map(compute_spectrum, block)) for block in blocks])
    has_pitches = np.zeros(len(is_gap), bool)
    for index, channel in enumerate(channels if segments else ()):
        is_pitched = detect_pitches(segments, spectra_db[:, index], channel.voice_db)
        for segment in compress(segments, is_pitched):
            has_pitches[segment.start : segment.stop] = True

    def has_music(frames: slice) -> bool:
        center = (frames.start + frames.stop) // 2
        pulses = (detect_pulse(item.levels_db, is_gap, item.voice_db, center) for item in channels)
        return bool(has_pitches[frames].any()) or any(pulses)

    return [pause for pause in pauses if not has_music(_slice_frames(pause))]


def _slice_frames(span: Span) -> slice:
    return slice(int(span.start * FRAMES_PER_S), int(span.end * FRAMES_PER_S))
