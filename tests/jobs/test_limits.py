"""Input over a documented limit is rejected with one message, in bounded memory and time."""

import json
import struct
import wave
import zipfile
from fractions import Fraction

import numpy as np

from tests.cli.subprocesses import run_cli
from tests.media.fixtures import (
    AudioFixture,
    create_numbered_images,
    create_solid_images,
    create_tone,
    write_test_video,
)

# The rlimits suffice to import the libraries and reject every case, but not to process any.
RUN_WITH_RLIMITS = """
import contextlib, io, json, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from segue.cli.app import main
for command in json.load(open("commands.json")):
    sys.argv = ["segue", *command.split()]
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        try:
            main()
        except SystemExit as stop:
            print(json.dumps([stop.code, errors.getvalue()]))
sys.exit()
"""


def write_wave(path, channels, sample_rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, sample_rate, 0, "NONE", ""))
        file.writeframes(bytes(2000 * channels))


def write_sparse_video(path, duration_s):
    """Write four frames that span `duration_s`."""
    times = [0, Fraction(1, 30), Fraction(2, 30), duration_s, duration_s + Fraction(1, 30)]
    write_test_video(path, create_numbered_images(4), times=times, options={"bf": "0"})


def write_inputs(directory):
    write_test_video(directory / "a.mp4", create_numbered_images(40))
    write_test_video(directory / "wide.mkv", create_solid_images(0, 1, (8194, 2)), codec="ffv1")
    (directory / "huge.y4m").write_text("YUV4MPEG2 W16000 H16000 F30:1 Ip A1:1 C420\nFRAME\n")
    write_test_video(directory / "3000.mp4", create_numbered_images(4), frame_rate=3000)
    write_test_video(directory / "1000.mp4", create_numbered_images(4), frame_rate=1000)
    write_test_video(
        directory / "tracks.mkv",
        create_numbered_images(2),
        audio_streams=[AudioFixture(create_tone(0.001))] * 100,
    )
    write_sparse_video(directory / "day.mkv", 25 * 3600)
    write_sparse_video(directory / "hours.mkv", 13 * 3600)
    write_wave(directory / "channels.wav", 65, 8000)
    write_wave(directory / "samples.wav", 1, 1_000_000)
    (directory / "spans.csv").write_text("0.1,0.2\n" * 20_001)
    (directory / "lines.txt").write_text("1\n" * 200_001)
    for name, size in (("large.csv", 20_000_001), ("large.json", 500_000_001)):
        with (directory / name).open("wb") as file:
            file.truncate(size)
    np.savez_compressed(directory / "long.npz", keypoints=np.ones((4000, 17, 2), np.int8), fps=1)
    np.savez(directory / "packed.npz", keypoints=np.ones((40, 17, 2)), fps=30)
    content = bytearray((directory / "packed.npz").read_bytes())
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, 2_000_000_000)
    (directory / "packed.npz").write_bytes(content)
    assert zipfile.ZipFile(directory / "packed.npz").infolist()[0].file_size == 2_000_000_000
    people = [{"image_id": index, "keypoints": [1] * 51} for index in range(0, 720_000, 45)]
    (directory / "many.json").write_text(json.dumps(people))


CASES = {
    "cut wide.mkv --remove 0-1 -o b.mp4": "8192 pixels",
    "track huge.y4m -o b.npz": "8192 pixels",
    "cut 3000.mp4 --remove 0-1 -o b.mp4": "limit is 2,000.",
    "cut tracks.mkv --remove 0-1 -o b.mp4": "limit is 100.",
    "fill day.mkv --span 0-1 -o b.mp4": "limit is 86,400.",
    "join hours.mkv hours.mkv -o b.mp4": "limit is 86,400.",
    "join 1000.mp4 hours.mkv -o b.mp4": "limit is 3,000,000.",
    f"join {'a.mp4 ' * 1001} -o b.mp4": "limit is 1,000.",
    "sync hours.mkv --bpm 100 -o b.mp4": "limit is 3,600.",
    "sync a.mp4 --music channels.wav -o b.mp4": "limit is 64.",
    "sync a.mp4 --music samples.wav -o b.mp4": "limit is 768,000.",
    "sync a.mp4 --beats lines.txt -o b.mp4": "limit is 200,000.",
    "cut a.mp4 --edits spans.csv -o b.mp4": "limit is 20,000.",
    "cut a.mp4 --edits large.csv -o b.mp4": "larger than 20 MB",
    "beats large.json -o b.txt": "larger than 500 MB",
    "beats packed.npz -o b.txt": "limit is 500,000,000.",
    "beats long.npz -o b.txt": "limit is 3,600.",
    "beats many.json --fps 240 -o b.txt": "limit is 700,000.",
}


def test_each_limit_is_enforced_within_memory_and_cpu_rlimits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "OPENBLAS_NUM_THREADS", "1"
    )  # Each thread's buffer counts toward the rlimit.
    write_inputs(tmp_path)
    (tmp_path / "commands.json").write_text(json.dumps(list(CASES)))
    process = run_cli("", setup_code=RUN_WITH_RLIMITS)
    assert (process.returncode, process.stderr) == (0, "")
    for message, line in zip(CASES.values(), process.stdout.splitlines(), strict=True):
        status, errors = json.loads(line)
        assert (status, errors.count("\n")) == (2, 1)
        assert message in errors
    assert not list(tmp_path.glob("b.*"))


def test_peak_memory_is_independent_of_frame_count(tmp_path):
    """Retaining the 500 additional frames would take 170 MB."""
    # `getrusage` would include the parent process's memory.
    print_status = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    source = write_test_video(tmp_path / "a.mp4", create_solid_images(90, 100, (640, 360)))
    takes = (" ".join([str(source)] * count) for count in (2, 7))
    processes = (
        run_cli(
            f"join {arguments} --frames 0 -q --overwrite -o {tmp_path}/b.mp4",
            setup_code=print_status,
        )
        for arguments in takes
    )
    short_peak_kb, long_peak_kb = (
        int(process.stdout.partition("VmHWM:")[2].split()[0]) for process in processes
    )
    assert long_peak_kb < 1.25 * short_peak_kb
