"""Reading spans of several audio streams as one continuous, multichannel signal."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np

from segue.core.arrays import Array
from segue.core.times import Span
from segue.media.audio import AudioFormat, AudioReader, AudioStream


class SpanReader:
    """The channels of all `streams` at `sample_rate`, with `spans` concatenated."""

    def __init__(self, streams: Sequence[AudioStream], spans: Sequence[Span], sample_rate: int):
        formats = [AudioFormat(sample_rate, stream.format.layout) for stream in streams]
        self._readers = list(map(AudioReader, streams, formats, strict=True))
        self._channel_count = sum(format.channel_count for format in formats)
        self._spans, self._sample_rate = spans, sample_rate
        self._offsets = [Fraction(0), *accumulate(span.end - span.start for span in spans)]
        self.sample_count = round(self._offsets[-1] * sample_rate)

    def read_samples(self, start: int, count: int) -> Array:
        """Return float32 [channels, count] from sample `start`; 0 outside the signal."""
        sample_rate = self._sample_rate
        samples = np.zeros((self._channel_count, count), np.float32)
        start_s, end_s = Fraction(start, sample_rate), Fraction(start + count, sample_rate)
        for offset, span in self._intersect_spans(start_s, end_s):
            low = round(offset * sample_rate) - start
            view = samples[:, low : round((offset + span.end - span.start) * sample_rate) - start]
            position, size = round(span.start * sample_rate), view.shape[1]
            view[:] = np.vstack([reader.read_samples(position, size) for reader in self._readers])
        return samples

    def map_to_source(self, span: Span) -> list[Span]:
        """Return the source spans that correspond to `span` of the concatenated signal."""
        end = span.end
        if round(end * self._sample_rate) == self.sample_count:
            end = self._offsets[-1]
        return [source_span for _, source_span in self._intersect_spans(span.start, end)]

    def close(self) -> None:
        """Close the file of every stream."""
        for reader in self._readers:
            reader.close()

    def _intersect_spans(self, start: Fraction, end: Fraction) -> Iterator[tuple[Fraction, Span]]:
        """Yield the signal time and the source span of each segment from `start` to `end`."""
        for index in range(max(bisect_right(self._offsets, start) - 1, 0), len(self._spans)):
            low, high = max(start, self._offsets[index]), min(end, self._offsets[index + 1])
            if low >= high:
                return
            shift = self._spans[index].start - self._offsets[index]
            yield low, Span(low + shift, high + shift)
