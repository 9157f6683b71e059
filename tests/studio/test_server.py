"""The studio's HTTP API."""

import time
from contextlib import closing

import httpx
import pytest

from segue.core.errors import SegueError
from segue.media.video import open_video
from segue.studio.access import AccessTokens
from segue.studio.workspace import Workspace, WorkspaceInUseError, open_workspace
from segue.synthetic import Portrait, Voice
from tests.cli.subprocesses import start_cli
from tests.media.fixtures import create_numbered_images, read_frame_indices, write_test_video


def upload_file(client, path, name=None):
    parameters = {"name": name or path.name}
    return client.post("/api/assets", params=parameters, content=path.read_bytes()).json()


def wait_for_asset(client, asset_id, predicate):
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        (asset,) = (item for item in client.get("/api/assets").json() if item["id"] == asset_id)
        if predicate(asset):
            return asset
        time.sleep(0.1)
    pytest.fail(f"Timed out waiting for {asset}")


def run_job(client, request):
    asset_id = client.post("/api/jobs", json=request).json()["id"]
    return wait_for_asset(client, asset_id, lambda asset: asset["run"]["state"] != "running")


def download_file(client, url, path):
    path.write_bytes(client.get(url).raise_for_status().content)
    return path


@pytest.fixture
def avi_id(client, tmp_path):
    """The asset id of ten seconds of numbered frames, in a format that browsers cannot play."""
    images = create_numbered_images(300)
    path = write_test_video(tmp_path / "a.avi", images, codec="mjpeg", pix_fmt="yuvj420p")
    return upload_file(client, path)["id"]


def test_server_rejects_other_origins_and_missing_tokens(client, studio_url):
    assert studio_url.startswith("http://127.0.0.1:")
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    for headers in (
        {"host": "studio.example"},
        {"origin": "http://studio.example"},
        {"sec-fetch-site": "cross-site"},
    ):
        assert client.get("/api/assets", headers=headers).status_code == 403
    origin, token, _ = studio_url.rsplit("/", 2)
    for path in ("", "app.js", "api/assets", "api/drafts", f"{token[:-1]}/api/assets", "é/"):
        response = client.get(f"{origin}/{path}")
        assert response.status_code == 403 and token not in response.text
    assert client.post(f"{origin}/api/assets?name=a", content=b"a").status_code == 403
    assert client.get(f"{origin}/{token}", follow_redirects=True).status_code == 200


def test_uploads_are_validated_and_confined_to_workspace(client, workspace_directory, tmp_path):
    video = write_test_video(tmp_path / "a.mp4", create_numbered_images(3))
    asset_id = upload_file(client, video, "../../out.mp4")["id"]
    assert (workspace_directory / "files" / asset_id / ".._.._out.mp4").is_file()
    for path in ("/%2e%2e/app.py", f"/pages/{asset_id}/%2e%2e/%2e%2e/%2e%2e/%2e%2e/a.mp4"):
        assert client.get(path).status_code == 404
    response = client.get("/api/upload-check", params={"name": "a", "size": 10**11})
    assert "limit of 50 GB" in response.json()["error"]
    invalid_video = tmp_path / "notes.mp4"
    invalid_video.write_text("no video")
    assert upload_file(client, invalid_video)["error"].startswith("notes.mp4 is not a video")
    assert [asset["id"] for asset in client.get("/api/assets").json()] == [asset_id]
    assert [path.name for path in (workspace_directory / "files").iterdir()] == [asset_id]


def test_playback_proxy_has_every_source_frame(client, avi_id, tmp_path):
    url = f"/api/assets/{avi_id}/playback"
    while client.post(url).status_code == 202:
        pass
    assert read_frame_indices(download_file(client, url, tmp_path / "proxy.mp4")) == [*range(300)]


def test_cancelled_and_failed_jobs_leave_no_files(client, avi_id, workspace_directory):
    request = {"job": "fill", "inputs": [{"file": avi_id}], "options": {"span": [[1, 9]]}}
    running_id, queued_id = (client.post("/api/jobs", json=request).json()["id"] for _ in range(2))
    wait_for_asset(client, running_id, lambda asset: asset["progress"]["total"] > 0)
    assert "Cancel it first" in client.delete(f"/api/assets/{avi_id}").json()["error"]
    for asset_id in (queued_id, running_id):
        assert client.post(f"/api/jobs/{asset_id}/cancel").json()["run"]["state"] == "cancelled"
    run = run_job(client, request | {"options": {"span": [[20, 21]]}})["run"]
    assert run["state"] == "failed"
    assert run["message"].startswith("The span 20-21 is out of range: a.avi lasts 10 s.")
    assert [path.name for path in (workspace_directory / "files").iterdir()] == [avi_id]


def test_join_writes_video_and_timeline(client, avi_id, tmp_path):
    takes = [{"file": avi_id, "span": [0, 0.1]}, {"file": avi_id, "span": [1, 1.1]}]
    request = {"job": "join", "inputs": takes, "options": {"frames": 0}, "timeline": True}
    asset = run_job(client, request)
    assert asset["run"]["message"].startswith("Wrote a-joined.mp4: 0.20 s")
    url = f"/api/assets/{asset['id']}"
    output = download_file(client, f"{url}/download", tmp_path / "joined.mp4")
    assert read_frame_indices(output) == [0, 1, 2, 30, 31, 32]
    assert client.get(f"{url}/timeline").json()["OTIO_SCHEMA"].startswith("Timeline")


def test_animate_takes_image_and_audio_assets(client, workspace_directory, tmp_path):
    paths = Portrait(256).write(tmp_path / "me.png"), Voice("ama").write(tmp_path / "me.wav")
    inputs = [{"file": upload_file(client, path)["id"]} for path in paths]
    asset_id = run_job(client, {"job": "animate", "inputs": inputs})["id"]
    output = workspace_directory / "files" / asset_id / "me-talking.mp4"
    assert open_video(output).format.size == (256, 256)


def test_workspace_is_locked_until_closed(tmp_path):
    workspace = Workspace(tmp_path)
    with pytest.raises(WorkspaceInUseError):
        Workspace(tmp_path)
    workspace.close()
    Workspace(tmp_path).close()


def test_default_workspace_skips_those_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path)
    with closing(open_workspace(None)) as first, closing(open_workspace(None)) as second:
        assert (first.path.name, second.path.name) == ("studio", "studio-2")


def test_workspace_refuses_directory_with_other_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(SegueError, match="holds other files"):
        Workspace(tmp_path)


def test_token_is_private_and_persistent(tmp_path):
    (tmp_path / "second").mkdir()
    token = AccessTokens(tmp_path).token
    assert AccessTokens(tmp_path).token == token != AccessTokens(tmp_path / "second").token
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0


def test_launch_url_redirects_only_once(tmp_path):
    stub = "import webbrowser; webbrowser.open = lambda url: print(url, flush=True)"
    with start_cli(f"studio --port 0 --folder {tmp_path}", setup_code=stub) as process:
        try:
            printed_url, _, launch_url = (process.stdout.readline().split()[-1] for _ in range(3))
            with httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as client:
                assert str(client.get(launch_url).raise_for_status().url) == printed_url
                assert client.get(launch_url).status_code == 403
        finally:
            process.terminate()
