"""The slot machine: a static page that switches between takes during playback."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segue.core.arrays import Array
from segue.core.parallel import map_in_order
from segue.core.progress import listening, report_progress
from segue.media.fragments import FRAGMENT_AUDIO_FORMAT, parse_video_codec_string
from segue.media.frame import BT709, VideoFormat
from segue.multitake.layout import SectionLayout, TakeSwitch
from segue.multitake.output_directory import stage_page_directory
from segue.multitake.planner import SwitchPlanner
from segue.multitake.segments import Segment, SegmentWriter
from segue.reports.writers import write_page
from segue.timeline.bridge import Bridge

_MAX_SIDE_PX = 1280
_WAVEFORM_BAR_COUNT = 32


def write_player_page(
    layout: SectionLayout, directory: Path, planner: SwitchPlanner, *, command: str, crf: int
) -> dict[TakeSwitch, Bridge]:
    """Write the page and its segments, and return every switch's bridge, without frame specs.

    `command` is the command line that renders a combination, minus `--choose` and `-o`.
    """
    format = _choose_web_format(layout.videos[0].format)
    layout = replace(layout, videos=[video.conform_to_format(format) for video in layout.videos])
    takes, switches = range(len(layout.videos)), layout.switches
    with stage_page_directory(directory) as (segment_directory, page):
        writer = SegmentWriter(layout, segment_directory, crf)

        def write_switch(switch: TakeSwitch) -> Bridge:
            with listening(None):
                bridge = writer.write_switch(switch, planner)
            # Frees the per-frame data, which the page's report does not list.
            return replace(bridge, frame_specs=(), pose_path=())

        encoded = map_in_order(writer.write_take, takes)
        list(report_progress(encoded, "Encoding takes", total=len(takes)))
        results = map_in_order(write_switch, switches)
        results = report_progress(results, "Rendering bridges", total=len(switches))
        bridges = dict(zip(switches, results, strict=True))
        manifest = {
            "directory": segment_directory.name,
            "sampleRate": FRAGMENT_AUDIO_FORMAT.sample_rate,
            "codec": parse_video_codec_string(writer.init_segment),
            "initSegment": base64.b64encode(writer.init_segment).decode(),
            "takes": _format_take_names([video.path for video in layout.videos]),
            "sections": [_describe_section(layout, writer, bridges, i) for i in layout.sections],
            "command": command,
        }
        variables = {"manifest": manifest, "size": format.size}
        write_page(page, "slot_machine.html", package="segue.multitake", **variables)
    return bridges


def _choose_web_format(format: VideoFormat) -> VideoFormat:
    """Return a format that every browser plays: 8-bit 4:2:0 SDR with square pixels."""
    size = np.array([float(format.width * format.pixel_aspect), format.height])
    half_width, half_height = np.maximum(np.rint(size * min(_MAX_SIDE_PX / size.max(), 1) / 2), 1)
    sdr_format = VideoFormat(2 * int(half_width), 2 * int(half_height))
    if format.is_hdr:
        return sdr_format
    # Browsers interpret untagged video differently.
    return replace(sdr_format, matrix=format.effective_matrix, primaries=BT709)


def _format_take_names(paths: Sequence[Path]) -> list[str]:
    """Return each file's stem, prefixed by its directory's name if the stem is not unique."""
    stems = [path.stem for path in paths]
    return [
        f"{path.absolute().parent.name}/{path.stem}" if stems.count(path.stem) > 1 else path.stem
        for path in paths
    ]


def _describe_section(
    layout: SectionLayout, writer: SegmentWriter, bridges: dict[TakeSwitch, Bridge], section: int
) -> dict[str, Any]:
    """List each take's body segments, incoming transitions and waveform."""
    takes = layout.list_takes(section)
    previous_takes = layout.list_takes(section - 1) if section else []
    waveforms = {take: _compute_waveform(writer.bodies[section, take]) for take in takes}
    max_level = max(1e-3, *(waveform.max() for waveform in waveforms.values()))

    def describe_transition(switch: TakeSwitch) -> dict[str, Any]:
        entry = _describe_segment(writer.transitions[switch])
        if bridge := bridges.get(switch):
            entry |= {"confidence": round(bridge.confidence, 2), "isHardCut": not bridge.times}
        return entry

    def describe_take(take: int) -> dict[str, Any]:
        switches = [TakeSwitch(section, previous, take) for previous in previous_takes]
        return {
            "body": list(map(_describe_segment, writer.bodies[section, take])),
            "transitions": {switch.from_take: describe_transition(switch) for switch in switches},
            "waveform": np.rint(9 * waveforms[take] / max_level).astype(int).tolist(),
        }

    start_s = float(layout.get_boundary(0, section))
    return {"start": start_s, "takes": {take: describe_take(take) for take in takes}}


def _describe_segment(segment: Segment) -> dict[str, Any]:
    return {"name": segment.name, "sampleCount": segment.sample_count}


def _compute_waveform(segments: list[Segment]) -> Array:
    """Return [_WAVEFORM_BAR_COUNT]: the mean peak level in each of that many equal intervals."""
    peaks = np.concatenate([segment.peaks for segment in segments])
    starts = np.arange(_WAVEFORM_BAR_COUNT) * len(peaks) // _WAVEFORM_BAR_COUNT
    return np.add.reduceat(peaks, starts) / np.maximum(np.diff(starts, append=len(peaks)), 1)
