"""`segue animate`: make a portrait speak."""

from typing import TYPE_CHECKING, Annotated

from segue.core.files import PathLike
from segue.core.limits import MAX_SIDE_PX, MAX_SPEECH_S, check_limit
from segue.jobs import options as opt
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Input, Option
from segue.media.codecs import DEFAULT_CRF

if TYPE_CHECKING:
    from segue.reports.portrait import AnimateReport

DEFAULT_SIZE_PX = 4096


@define_job
def animate(
    portrait: Annotated[
        PathLike, Input("A JPEG, HEIC, PNG, WebP or TIFF image of a face.", "PORTRAIT")
    ],
    speech: Annotated[PathLike, Input("Any audio or video file.", "SPEECH")],
    output: opt.VideoOutput,
    *,
    person: Annotated[
        opt.Person, "The face to animate, counted from the left. By default, the largest."
    ] = None,
    performer: Annotated[
        opt.PerformerInput, "A performer from segue learn, of this person speaking."
    ] = None,
    still: Annotated[
        bool, Option("Move only the mouth and jaw: no blinks or head motion.")
    ] = False,
    size: Annotated[
        int | None,
        Option("The maximum length of the long side (4096).", "PIXELS", bounds=(64, MAX_SIDE_PX)),
    ] = None,
    model: Annotated[PathLike | None, Input("A model from segue train face.", "DIR")] = None,
    audio_track: opt.AudioTrack = None,
    report: opt.ReportOutput = None,
    crf: opt.Crf = DEFAULT_CRF,
    overwrite: opt.Overwrite = False,
) -> JobResult[AnimateReport]:
    """Make a portrait speak. Use it only with that person's consent.

    Example: segue animate me.jpg greeting.wav -o hello.mp4
    """
    from segue.media.audio import check_audio_track, require_audio_stream
    from segue.performer.archive import open_performer
    from segue.portrait.face_selection import read_portrait, select_face
    from segue.portrait.model import FaceModel
    from segue.portrait.mouth_retrieval import MouthRetriever
    from segue.portrait.speech_features import FRAME_RATE_HZ
    from segue.portrait.video import FaceAnimator
    from segue.portrait.warping import FaceWarper
    from segue.reports.portrait import AnimateReport

    frame, source_size = read_portrait(portrait, size or DEFAULT_SIZE_PX)
    stream = require_audio_stream(speech, audio_track)
    check_audio_track(audio_track, [speech])
    check_limit(stream.end, MAX_SPEECH_S, f"The length of {speech} in seconds", "Split it.")
    face, person, face_count = select_face(frame, person, portrait)
    warper, face_model = FaceWarper(frame, face), FaceModel(model)
    retriever = MouthRetriever(open_performer(performer)) if performer else None
    animator = FaceAnimator(warper, face_model, retriever)
    plan = animator.plan_frames(stream, is_still=still)
    animator.render_video(plan, stream, output, crf)

    warnings = []
    if not plan.has_speech:
        warnings.append(f"No speech was detected in {speech}, so the mouth stays closed.")
    if size is None and max(source_size) > DEFAULT_SIZE_PX:
        warnings.append(f"{portrait} was reduced to {DEFAULT_SIZE_PX} pixels, most players' limit.")
    result = AnimateReport(
        inputs=[str(path) for path in (portrait, speech, performer) if path is not None],
        output=str(output),
        warnings=warnings,
        duration=len(plan.expressions) / FRAME_RATE_HZ,
        frames=len(plan.expressions),
        size=frame.format.size,
        person=person,
        faces=face_count,
    )
    return JobResult(result)
