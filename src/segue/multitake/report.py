"""Building the reports of `slots` from its layout and bridges."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from segue.multitake.layout import SectionLayout, TakeSwitch
from segue.multitake.output_directory import PAGE_NAME
from segue.reports.models import BridgeEntry, SourceRange, describe_plan
from segue.reports.multitake import CombinationReport, SectionEntry, SlotsReport, SwitchEntry
from segue.timeline.bridge import Bridge
from segue.timeline.edit import Edit
from segue.timeline.plan import Plan


def build_page_report(
    layout: SectionLayout, bridges: dict[TakeSwitch, Bridge], output: Path, warnings: list[str]
) -> SlotsReport:
    """Describe the page in directory `output`, and warn if any bridge has low confidence."""
    entries = [_describe_switch(layout, switch, bridge) for switch, bridge in bridges.items()]
    flagged_count = sum(entry.reason is not None for entry in entries)
    warning = (
        f"{flagged_count} of the {len(entries)} switches may be visible, as the takes differ "
        "there. The page marks them."
    )
    return SlotsReport(
        inputs=[str(video.path) for video in layout.videos],
        output=str(output / PAGE_NAME),
        warnings=[*warnings, warning] if flagged_count else warnings,
        sections=_describe_sections(layout),
        bridges=entries,
    )


def build_combination_report(
    layout: SectionLayout, choice: list[int], edit: Edit, plan: Plan, **fields: Any
) -> CombinationReport:
    """Describe the video rendered from `plan`. `fields` are `output` and `warnings`."""
    inputs = [str(video.path) for video in layout.videos]
    fields |= describe_plan(edit, plan) | {"choice": [take + 1 for take in choice]}
    return CombinationReport(inputs=inputs, sections=_describe_sections(layout), **fields)


def _describe_sections(layout: SectionLayout) -> list[SectionEntry]:
    """Return each section's time range in every take."""
    entries = []
    for section in layout.sections:
        ranges: list[SourceRange | None] = [None] * len(layout.videos)
        for take in layout.list_takes(section):
            start, end = (float(layout.get_boundary(take, i)) for i in (section, section + 1))
            ranges[take] = SourceRange(input=str(layout.videos[take].path), start=start, end=end)
        start, end = (float(layout.get_boundary(0, i)) for i in (section, section + 1))
        entries.append(SectionEntry(start=start, end=end, takes=ranges))
    return entries


def _describe_switch(layout: SectionLayout, switch: TakeSwitch, bridge: Bridge) -> SwitchEntry:
    """Shift the bridge's times to those of the first take."""
    cut_time = layout.get_boundary_frame(0, switch.section) / layout.frame_rate
    start, end = (time + cut_time - bridge.cut_time for time in (bridge.start, bridge.end))
    shifted = replace(bridge, start=start, end=end, cut_time=cut_time)
    return SwitchEntry(
        **dict(BridgeEntry.from_bridge(shifted, round(start * layout.frame_rate))),
        section=switch.section + 1,
        from_take=switch.from_take + 1,
        to_take=switch.to_take + 1,
    )
