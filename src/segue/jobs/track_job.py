"""The implementation of `segue track`: tracking, the overlay video and the report."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from segue.body.files import check_keypoint_output, write_keypoints
from segue.body.track import Track
from segue.core.arrays import find_runs
from segue.core.files import PathLike
from segue.core.parallel import prefetch_items
from segue.core.progress import report_progress
from segue.media.codecs import get_container_profile
from segue.media.video import Video, open_video
from segue.media.writer import write_video
from segue.rendering.audio import build_audio_tracks
from segue.reports.tracking import TrackedPerson, TrackReport
from segue.timeline.plan import AudioSegment, Plan
from segue.tracking.observations import get_joint_names, parse_parts
from segue.tracking.overlay import draw_tracks
from segue.tracking.video import TrackingResult, analyze_video

_MAX_ABSENT_FRACTION = 0.05
"""A person who is absent from a larger fraction of the frames causes a warning."""


def run_track_job(
    source: PathLike,
    output: PathLike,
    parts: str | Iterable[str],
    person: int | None,
    overlay: PathLike | None,
    *,
    crf: int,
    overwrite: bool,
) -> TrackReport:
    """Write the keypoints and any overlay. The arguments are those of `segue.track`."""
    parts, output_path, video = parse_parts(parts), Path(output), open_video(source)
    writes_all = person is None and output_path.suffix.lower() != ".npz"
    every_person = writes_all or bool(overlay)
    result = analyze_video(video, person=person, parts=parts, every_person=every_person)
    tracks = result.tracks if writes_all else result.select_person(person)
    # Writing a directory deletes its keypoint files, which another job may have added meanwhile.
    check_keypoint_output(output_path, overwrite=overwrite)
    if overlay is not None:
        _write_overlay(overlay, video, result.tracks, crf)
    empty_track = Track.create_empty(video.frame_times, get_joint_names(parts))
    write_keypoints(output_path, tracks or [empty_track], name=video.path.stem)

    warnings = [*video.get_corruption_warnings(), *_describe_absences(video, tracks)]
    if person is None and not writes_all and tracks and result.person_count > 1:
        warnings.append(_describe_selection(result))
    return TrackReport(
        inputs=[str(source)],
        output=str(output),
        warnings=warnings,
        overlay=None if overlay is None else str(overlay),
        frames=len(video),
        parts=list(parts),
        people_found=result.person_count,
        people=[_summarize_track(video, track) for track in tracks],
        cuts=tracks[0].cuts.tolist() if tracks else [],
    )


def _write_overlay(path: PathLike, video: Video, tracks: Sequence[Track], crf: int) -> None:
    frames = (draw_tracks(frame, tracks, index) for index, frame in enumerate(video.iter_frames()))
    audio = AudioSegment(video, Fraction(0), video.duration)
    plan = Plan([video], [], [audio], video.frame_rate, video.duration)
    write_video(
        path,
        report_progress(prefetch_items(frames), "Drawing", total=len(video)),
        frame_rate=video.frame_rate,
        time_base=video.index.time_base,
        end=video.duration,
        audio_streams=build_audio_tracks(plan, get_container_profile(path)),
        crf=crf,
    )


def _summarize_track(video: Video, track: Track) -> TrackedPerson:
    get_time, absences = video.get_frame_time, find_runs(~track.presence)
    return TrackedPerson(
        person=track.person,
        frames_seen=int(track.presence.sum()),
        confidence=round(float(track.confidence[track.presence].mean()), 4),
        absent=[(float(get_time(run.start)), float(get_time(run.stop))) for run in absences],
    )


def _describe_absences(video: Video, tracks: Sequence[Track]) -> Iterator[str]:
    if not tracks:
        yield f"No person was found in {video.path}, so every confidence is 0."
    for track in tracks:
        if (is_absent := ~track.presence).mean() > _MAX_ABSENT_FRACTION:
            yield (
                f"Person {track.person} is not detected in {is_absent.sum()} of {len(track)} "
                "frames, which have confidence 0."
            )


def _describe_selection(result: TrackingResult) -> str:
    numbers = filter(None, dict.fromkeys(result.main_person_numbers.tolist()))
    return (
        f"{result.person_count} people were found, and the file has the most prominent: person "
        f"{', then '.join(map(str, numbers))}. Choose with --person; --overlay shows their numbers."
    )
