"""On a Ray cluster of this test's own, on the loopback address."""

import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from huggingface_hub.constants import HF_HOME
from media_files import make_clip
from scenes import RED, VIOLET, demo_frames, dyed, free_port, worn_where

from wildvidfit import WildVidFitError
from wildvidfit.catalogue import dress_catalogue
from wildvidfit.catalogue.jobs import Input, Job


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    # Without this file, Ray's head asks the cloud providers' metadata addresses where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 0")
    environment = {"HOME": tmp_path, "USERPROFILE": tmp_path, "HF_HOME": HF_HOME, "PYTHONUNBUFFERED": 1}
    environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    environment |= {"RAY_USAGE_STATS_ENABLED": 0, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0}
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)  # it was read at import


@pytest.fixture
def cluster():
    port = free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # short, as it holds sockets
        options = f"--head --block --num-cpus 1 --num-gpus 0 --include-dashboard false --port {port}".split()
        options += ["--object-store-memory", "80000000", "--temp-dir", folder]
        head = psutil.Popen([sys.executable, "-m", "ray.scripts.scripts", "start", *options], stdout=subprocess.PIPE)
        try:
            assert any(b"runtime started" in line for line in head.stdout)
            yield head, f"127.0.0.1:{port}"
        finally:
            for process in [head, *head.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            head.wait()


def test_a_job_whose_worker_is_killed_is_done_all_the_same(cluster):
    (head, address), killed, lines = cluster, [], []
    make_clip(Path("a.mp4"), demo_frames()[:2])
    dyed(Path("rail/red.png"), RED)
    dyed(Path("rail/violet.png"), VIOLET)
    Path("rail/worn.png").write_text("not a photo")

    def kill_at_work():
        while head.is_running() and not Path("dressed/a__red.mp4.unfinished").exists():
            time.sleep(0.02)
        for process in head.children(recursive=True):
            if "_Remote" in " ".join(process.cmdline()):
                process.kill()
                killed.append(not Path("dressed/a__red.mp4").exists())

    threading.Thread(target=kill_at_work, daemon=True).start()
    catalogue = dress_catalogue("a.mp4", "rail", ray=address, tell=lines.append)
    assert killed == [True] and lines[0] == "Model: drape. Device: cpu. Ray workers: 1."
    assert [outcome.status for outcome in catalogue.outcomes] == ["done", "done", "failed"]
    assert worn_where("dressed/a__red.mp4", RED).sum() > 800 and worn_where("dressed/a__violet.mp4", VIOLET).sum() > 800
    assert not list(Path("dressed").glob("*.unfinished"))


def test_a_cluster_that_is_not_there_is_named():
    make_clip(Path("a.mp4"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(WildVidFitError, match=f"Cannot reach a Ray cluster at {address}"):
            dress_catalogue("a.mp4", dyed(Path("red.png"), RED), ray=address)


def test_workers_keep_to_their_clips_and_then_help():
    from wildvidfit.catalogue.cluster import Queue

    queue = Queue([Job(Input(Path(name), name), ()) for name in "abcabcbb"])
    asked = [None, None, "a", "a", "c", "c", "b", "b"]
    assert "".join(queue.next(name and Path(name)).video.label for name in asked) == "abaccbbb"
    assert queue.next(Path("b")) is None
