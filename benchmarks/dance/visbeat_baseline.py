"""visbeat3 on one clip and song, as its README shows. It runs in an environment of its own.

python visbeat_baseline.py VIDEO MUSIC.wav OUTPUT
"""

import sys

import visbeat3

video, music, output = sys.argv[1:]
visbeat3.Dancify(
    source_video=visbeat3.PullVideo(name="video", source_location=video),
    target=visbeat3.Audio(music),
    synch_video_beat=0,
    synch_audio_beat=0,
    force_recompute=True,
    warp_type="quad",
    nbeats=32,
    output_path=output,
)
