import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import segue
from segue.batching.execution import execute_job
from segue.batching.specs import JobSpec
from tests.cli.subprocesses import run_cli, start_cli, wait_until
from tests.media.fixtures import create_numbered_images, read_frame_indices, write_test_video

JOB_LIST = """# The second job needs the third.
cut nowhere.mp4 --remove 0-1 -o never.mp4
cut b.mp4 --remove 0-0.1 -o c.mp4
cut "my video.mp4" --remove 0-0.2 -o b.mp4

cut "my video.mp4" --remove 5-6 -o d.mp4
cut d.mp4 --remove 0-0.1 -o e.mp4
dance "my video.mp4"
"""
requires_proc = pytest.mark.skipif(not Path("/proc").is_dir(), reason="It reads /proc.")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_test_video(tmp_path / "my video.mp4", create_numbered_images(30))


def get_statuses(report):
    return {entry.line: entry.status for entry in report.jobs}


def test_batch_isolates_failures_and_skips_current_jobs(tmp_path):
    Path("jobs.txt").write_text(JOB_LIST)
    result = run_cli("batch jobs.txt")
    assert result.returncode == 1 and "6 jobs: 3 failed, 2 done, 1 blocked" in result.stdout
    assert "line 2: There is no file nowhere.mp4" in result.stderr
    assert "Traceback" not in result.stderr
    assert read_frame_indices("c.mp4") == list(range(9, 30))
    failures = {2: "failed", 6: "failed", 7: "blocked", 8: "failed"}
    assert get_statuses(segue.batch("jobs.txt")) == failures | {3: "skipped", 4: "skipped"}

    write_test_video(tmp_path / "my video.mp4", create_numbered_images(30, first_index=100))
    assert "made from other inputs" in segue.batch("jobs.txt").jobs[2].message
    assert read_frame_indices("c.mp4")[0] == 9
    report = segue.batch("jobs.txt", overwrite=True)
    assert get_statuses(report) == failures | {3: "done", 4: "done"}
    assert report.jobs[2].message == "Wrote b.mp4: 0.80 s, 0 bridges."
    assert read_frame_indices("c.mp4")[0] == 109


def test_batch_preserves_a_file_that_it_did_not_write():
    Path("jobs.txt").write_text("cut 'my video.mp4' --remove 0-0.2 -o existing.mp4")
    Path("existing.mp4").write_text("user data")
    assert not segue.batch("jobs.txt").ok and Path("existing.mp4").read_text() == "user data"


def test_batch_runs_from_a_script_without_a_main_guard():
    Path("jobs.txt").write_text("cut 'my video.mp4' --remove 0-0.2 -o b.mp4")
    Path("script.py").write_text("import segue\nprint('started', segue.batch('jobs.txt').ok)")
    result = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("started True\n", "")


def test_workers_import_nothing_from_the_working_directory(monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    Path("jobs.txt").write_text("cut 'my video.mp4' --remove 0-0.2 -o b.mp4")
    for name in ("signal", "multiprocessing", "numpy"):
        Path(f"{name}.py").write_text("open('imported', 'w').close()")
    command = [Path(sys.executable).with_name("segue"), "batch", "jobs.txt"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "") and not Path("imported").exists()


def test_retry_replaces_only_the_outputs_of_the_interrupted_run(tmp_path, monkeypatch):
    argv = ["cut", "my video.mp4", "--remove", "0-0.2", "-o", "b.mp4", "--report", "b.json"]
    spec = JobSpec.from_argv(argv, overwrite=False)
    with monkeypatch.context() as patch:
        patch.setattr("segue.reports.writers.write_report", lambda *_: 1 / 0)
        assert execute_job(spec, tmp_path)["status"] == "failed" and Path("b.mp4").exists()
    Path("b.json").write_text("user data")
    assert "b.json exists" in execute_job(spec, tmp_path)["message"]
    Path("b.json").unlink()
    assert [execute_job(spec, tmp_path)["status"] for _ in range(2)] == ["done", "skipped"]


def test_manifest_of_release_7c3da20_skips_its_job():
    """The manifest is as that release wrote it, but for the hashes of this test's files."""
    Path("jobs.txt").write_text("cut a.mp4 --remove 0-1 --frames 0 -o b.mp4")
    Path("a.mp4").write_text("input")
    Path("b.mp4").write_text("output")
    fingerprints = [
        {"signs": [len(content), 1, 1], "sha256": hashlib.sha256(content).hexdigest()}
        for content in (b"input", b"output")
    ]
    manifest = {
        "format": 1,
        "settings": (
            '["cut", {"frames": 0, "output": "b.mp4", "remove": ["0-1"], "video": "a.mp4"}]'
        ),
        "inputs": {"a.mp4": fingerprints[0]},
        "outputs": {"b.mp4": fingerprints[1]},
    }
    Path(".segue-done").mkdir()
    Path(".segue-done/db0f8b31c197bd80be219c6d.json").write_text(json.dumps(manifest))
    assert get_statuses(segue.batch("jobs.txt")) == {1: "skipped"}
    Path("a.mp4").write_text("INPUT")
    assert "made from other inputs" in segue.batch("jobs.txt").jobs[0].message


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "cut ./a.mp4 --silences --slack 0 --crf 18 -o b.mp4 --overwrite -q",
            '["cut", {"output": "b.mp4", "silences": true, "video": "a.mp4"}]',
        ),
        (
            "join ./a.mp4@1-2 b.mp4 -o c.mp4 --slack 1",
            '["join", {"output": "c.mp4", "slack": 1.0, "takes": ["./a.mp4@1-2", "b.mp4"]}]',
        ),
        (
            "slots ./a.mp4 b.mp4 -o m --at 1,2 --at 3",
            '["slots", {"at": ["1,2", "3"], "output": "m", "takes": ["a.mp4", "b.mp4"]}]',
        ),
        ("sync a.mp4 -o b.mp4 --music-start 0", '["sync", {"output": "b.mp4", "video": "a.mp4"}]'),
        ("track a.mp4 -o k --parts body", '["track", {"output": "k", "video": "a.mp4"}]'),
        (
            "learn a.mp4 -o p.performer --minutes 10",
            '["learn", {"output": "p.performer", "takes": ["a.mp4"]}]',
        ),
        (
            "train face v -o ./face-model --no-prosody --hold-out a",
            '["train face", {"hold_out": ["a"], "prosody": false, "videos": "v"}]',
        ),
    ],
)
def test_settings_match_release_7c3da20(command, expected):
    assert JobSpec.from_argv(command.split(), overwrite=False).settings == expected


def list_processes():
    """Return the parent id and the command line of each live process, by its id."""
    processes = {}
    for directory in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent_id, *_ = (directory / "stat").read_text().rpartition(")")[2].split()
            if state != "Z":
                command = (directory / "cmdline").read_bytes()
                processes[int(directory.name)] = int(parent_id), command
    return processes


def write_long_job():
    write_test_video(Path("long.mp4"), create_numbered_images(300, (320, 180)))
    Path("jobs.txt").write_text("fill long.mp4 --span 2-4 -o a.mp4\n")


def has_partial_output():
    return any(Path().glob(".segue-*.part"))


@requires_proc
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_stopped_batch_leaves_no_worker_or_partial_file(signal_number):
    write_long_job()
    with start_cli("batch jobs.txt") as process:
        wait_until(has_partial_output)
        children = {pid for pid, (parent, _) in list_processes().items() if parent == process.pid}
        process.send_signal(signal_number)
        wait_until(lambda: not children & list_processes().keys())
    assert children and not has_partial_output() and not Path("a.mp4").exists()


@pytest.fixture
def cluster_address(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    options = {"num_cpus": 2, "include_dashboard": False, "object_store_memory": 80 * 2**20}
    context = ray.init("local", _node_ip_address="127.0.0.1", log_to_driver=False, **options)
    yield context.address_info["gcs_address"]
    ray.shutdown()


def kill_ray_worker():
    """Kill the busy worker of the cluster that this process started, and of no other."""
    wait_until(has_partial_output)
    processes = list_processes()
    for pid, (raylet_id, command) in processes.items():
        if b"execute_job" in command and processes.get(raylet_id, (0,))[0] == os.getpid():
            os.kill(pid, signal.SIGKILL)


@requires_proc
def test_cluster_retries_the_job_of_a_killed_worker(cluster_address):
    write_long_job()
    killer = threading.Thread(target=kill_ray_worker)
    killer.start()
    (entry,) = segue.batch("jobs.txt", cluster=cluster_address).jobs
    killer.join()
    assert cluster_address.startswith("127.0.0.1:") and (entry.status, entry.tries) == ("done", 2)
    assert read_frame_indices("a.mp4")[120:] == list(range(120, 300))


def test_batch_rejects_a_malformed_cluster_address():
    Path("jobs.txt").write_text("cut 'my video.mp4' --remove 0-0.2 -o b.mp4")
    with pytest.raises(segue.SegueError, match="Give the HOST:PORT"):
        segue.batch("jobs.txt", cluster="local")
