"""Reading and writing subtitles and chapters. Times are seconds from the first video frame.

As in FFmpeg, subtitles of every text format are stored as ASS events, which preserves italics.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

import av
from av.container import OutputContainer
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.subtitle import SubtitleSet

from segue.media.container import decode_packet, demux_packets, is_text_subtitle, open_container
from segue.media.stream_metadata import StreamMetadata, sanitize_utf8
from segue.media.subtitle_text import extract_text
from segue.media.timestamps import to_fraction
from segue.media.video import Video

_MILLISECOND = Fraction(1, 1000)


@dataclass(frozen=True, order=True)
class Cue:
    """A timed subtitle or chapter. `text` is an ASS event, or the chapter's title."""

    start: Fraction
    end: Fraction
    text: str


@dataclass(frozen=True)
class SubtitleTrack:
    """One stream of text subtitles."""

    cues: Sequence[Cue]
    codec: str
    ass_header: bytes
    metadata: StreamMetadata


def read_subtitles(video: Video) -> list[SubtitleTrack]:
    """Return the text subtitle tracks of `video`. Bitmap subtitles are ignored."""
    with open_container(video.path) as container:
        streams = list(filter(is_text_subtitle, container.streams.subtitles))
        cues: dict[int, list[Cue]] = {stream.index: [] for stream in streams}
        for packet in demux_packets(container, *cues) if cues else ():
            if packet.pts is not None:
                time_base = to_fraction(packet.time_base)
                start = packet.pts * time_base - video.origin
                end = start + (packet.duration or 0) * time_base
                events = (event.ass.decode(errors="replace") for event in decode_packet(packet))
                cues[packet.stream_index] += [Cue(start, end, event) for event in events]
        tracks = []
        for stream in streams:
            decoder, metadata = stream.codec_context, StreamMetadata.from_stream(stream)
            assert isinstance(decoder, SubtitleCodecContext)
            decoder.open(strict=False)
            codec, ass_header = decoder.codec.canonical_name, decoder.subtitle_header or b""
            tracks.append(SubtitleTrack(cues[stream.index], codec, ass_header, metadata))
        return tracks


def read_chapters(video: Video) -> list[Cue]:
    """Return the chapters of `video`, sorted by time."""
    with open_container(video.path) as container:
        chapters = container.chapters()
    cues = []
    for chapter in chapters:
        time_base, title = to_fraction(chapter["time_base"]), chapter["metadata"].get("title", "")
        start, end = (pts * time_base - video.origin for pts in (chapter["start"], chapter["end"]))
        cues.append(Cue(start, end, title))
    return sorted(cues)


def add_chapters(container: OutputContainer, chapters: Sequence[Cue], delay_s: Fraction) -> None:
    """Set the chapters of `container`, delayed by `delay_s` and rounded to milliseconds."""
    entries: list[Any] = []
    for chapter_id, chapter in enumerate(chapters, 1):
        start, end = (round((time + delay_s) * 1000) for time in (chapter.start, chapter.end))
        entry = {"id": chapter_id, "start": start, "end": end, "time_base": _MILLISECOND}
        entries.append({**entry, "metadata": {"title": sanitize_utf8(chapter.text)}})
    container.set_chapters(entries)


def add_subtitles(
    container: OutputContainer, codecs: Sequence[str], track: SubtitleTrack
) -> Iterator[av.Packet[Any]]:
    """Add a stream for `track` to `container`, and return an iterator over its packets.

    The codec is `track.codec` if that is in `codecs`, or else the first of `codecs`.
    """
    codec = track.codec if track.codec in codecs else codecs[0]
    stream = container.add_stream(codec)
    encoder = stream.codec_context
    assert isinstance(encoder, SubtitleCodecContext)
    encoder.subtitle_header = track.ass_header
    stream.time_base = encoder.time_base = _MILLISECOND
    track.metadata.apply_to_stream(stream)
    rounded = [replace(cue, start=round(cue.start, 3), end=round(cue.end, 3)) for cue in track.cues]
    cues = _merge_overlapping_cues(rounded) if codec == "mov_text" else rounded

    def encode_packets() -> Iterator[av.Packet[Any]]:
        for read_order, cue in enumerate(cues):
            # Players display only the first of two events with the same ReadOrder.
            event = f"{read_order},{cue.text.partition(',')[2]}".encode()
            start, end = (int(time / _MILLISECOND) for time in (cue.start, cue.end))
            packet = encoder.encode_subtitle(SubtitleSet.create(event, 0, end - start, start))
            packet.stream, packet.time_base = stream, _MILLISECOND
            if packet.size:
                yield packet

    return encode_packets()


def _merge_overlapping_cues(cues: Sequence[Cue]) -> Iterator[Cue]:
    """MP4 displays one cue at a time, so overlapping cues become the lines of a single cue."""
    pending = sorted(cues, key=lambda cue: cue.start)[::-1]
    active: list[Cue] = []
    for start, end in pairwise(sorted({time for cue in cues for time in (cue.start, cue.end)})):
        while pending and pending[-1].start == start:
            active.append(pending.pop())
        if active := [cue for cue in active if cue.end > start]:
            extra_lines = (extract_text(cue.text) for cue in active[1:])
            yield Cue(start, end, r"\N".join([active[0].text, *extra_lines]))
