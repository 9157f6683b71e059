"""The alignment of a dance's beats with another song, in the time map and in the rendered video.

    python -m benchmarks.dance.alignment [tuning]

Alignment is scored against the songs' annotated beats, not those that Segue detected. To redetect
the motion beats, the rendered video is tracked redetected; its audio is not used.
"""

import sys

import numpy as np

import segue
from benchmarks.common import DATA_DIRECTORY, WORK_DIRECTORY, open_reduced_clip
from benchmarks.dance.baselines import find_keypoint_valleys, print_table
from segue.dance.metrics import compute_alignment_score
from segue.media.video import open_video
from segue.tracking.video import track_video

# A clip, a song, and the second of the song at which to start.
TUNING_CASES = [
    ("stage_solo_1", "aist/music/mWA0", 0),
    ("duo_studio_1", "aist/music/mPO1", 0),
    ("aist_288p_1", "aist/music/mKR2", 0),
]
TEST_CASES = [
    ("stage_popping", "music/tutorial_easy", 2),
    ("battle_occluded", "music/candombe", 1),
    ("trio_handheld", "music/goin_under", 30),
    ("portrait_greenscreen", "aist/music/mBR0", 0),
    ("studio_bluescreen", "music/candombe", 4),
    ("aist_1080p_1", "music/tutorial_easy", 8),
    ("aist_1080p_2", "aist/music/mJS3", 0),
    ("aist_with_music", "aist/music/mLH4", 0),
]
AIST_BPM = {"mWA0": 80, "mPO1": 90, "mKR2": 100, "mBR0": 80, "mJS3": 110, "mLH4": 120}
AIST_ATTACK_S = 0.023


def load_reference_beats(song):
    if bpm := AIST_BPM.get(song.stem):
        return np.arange(17) * 60 / bpm + AIST_ATTACK_S
    return np.loadtxt(song.with_suffix(".beats.txt"))


def find_video_valleys(video):
    """Return the speed valleys of the most visible person."""
    track = max(track_video(video), key=lambda track: track.confidence.sum())
    return find_keypoint_valleys(track.keypoints, track.times)


def measure_case(clip, song, start_s):
    video, music = open_reduced_clip(clip), DATA_DIRECTORY / f"{song}.ogg"
    output, reference_s = (
        WORK_DIRECTORY / f"{clip}-synced.mp4",
        load_reference_beats(music) - start_s,
    )
    report = segue.sync(video.path, output, music=music, music_start=start_s, overwrite=True)
    output_s, source_s = np.array(report.time_map).T
    redetected = segue.beats(output, output.with_suffix(".txt"), overwrite=True)
    beats_s, redetected_s = np.array(report.motion_beats), np.array(redetected.motion_beats)
    return [
        compute_alignment_score(reference_s, beats_s),
        compute_alignment_score(reference_s, np.interp(beats_s, source_s, output_s)),
        len(beats_s) / report.duration,
        compute_alignment_score(reference_s, redetected_s),
        len(redetected_s) / report.duration,
        compute_alignment_score(reference_s, find_video_valleys(video)),
        compute_alignment_score(reference_s, find_video_valleys(open_video(output))),
    ]


def main():
    cases = TUNING_CASES if sys.argv[1:] == ["tuning"] else TEST_CASES
    results = [measure_case(*case) for case in cases]
    rows = [
        [f"{clip}, {song.split('/')[-1]}", *result]
        for (clip, song, _), result in zip(cases, results, strict=True)
    ]
    columns = ["Unretimed", "Through the map", "Beats a second", "Redetected", "Beats a second"]
    print_table(
        ["Clip and song", *columns, "Valleys before", "Valleys after"],
        [*rows, ["Mean", *np.mean(results, axis=0)]],
    )


if __name__ == "__main__":
    main()
