import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from random import Random

import psutil
import pytest

from khutwa.cli.translate import app
from khutwa.data_pipeline.sources import load_source
from khutwa.reasoning.errors import KhutwaError

BIN = Path(sys.executable).parent
ROWS = 200


@pytest.fixture
def source(conversations):
    return conversations(ROWS)


@pytest.fixture
def expected(khutwa, server, source, read, tmp_path):
    khutwa("chats", source, "--out", tmp_path / "unbroken")
    assert len(server.asked) == len(set(server.asked)) == 2 * ROWS + 1  # identical chunks go once
    server.asked.clear()
    rows = read(tmp_path / "unbroken/data")
    assert [row["row_id"] for row in rows if row["qc_clean"]] == [*range(ROWS)]
    return rows


def test_time_outs_429s_5xx_and_dropped_connections_change_nothing(
    khutwa, server, source, expected, read, tmp_path
):
    rng = Random(0)

    def reply(text):
        fault = rng.choice([429, 500, 503, None, "slow", *["none"] * 20])
        time.sleep(0.6 * (fault == "slow"))
        return server.respelled(text) if isinstance(fault, str) else fault

    server.reply = reply
    khutwa("chats", source, "--out", tmp_path / "out", "--timeout", 0.5)
    assert read(tmp_path / "out/data") == expected


@pytest.mark.parametrize("death", [None, 503, 400, 429])
def test_a_dead_server_stops_the_job_and_it_resumes(
    khutwa, server, source, expected, read, tmp_path, death
):
    count = itertools.count()
    server.reply = lambda text: server.respelled(text) if next(count) < 150 else death
    with pytest.raises(KhutwaError, match="the same command resumes"):
        khutwa("chats", source, "--out", out := tmp_path / "out")
    with pytest.raises(KhutwaError, match="unfinished"):
        load_source(out)
    with pytest.raises(KhutwaError, match="model was 'replay', now 'other'"):
        khutwa("chats", source, "--out", out, "--model", "other")
    server.reply = server.respelled
    khutwa("chats", source, "--out", out)
    assert read(out / "data") == expected


@pytest.fixture
def interruptible():
    """A shell's background job ignores Ctrl-C, and so would any command that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_killed_job_resumes_and_repeats_little(server, source, expected, read, tmp_path, workers):
    words = "chats", source, "--out", tmp_path / "out", "--server", server.url, "--workers", workers
    command = [BIN / "khutwa", "translate", *map(str, words), "--parallel", "4"]
    for limit, kind in [(30, signal.SIGKILL), (170, signal.SIGINT), (300, signal.SIGKILL)]:
        reached = threading.Event()

        def reply(text, limit=limit, reached=reached):
            if len(server.asked) >= limit:
                reached.set()
                time.sleep(1)
            return server.respelled(text)

        server.reply = reply
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            assert reached.wait(60)
            children = psutil.Process(job.pid).children(recursive=True)
            job.send_signal(kind)
        assert job.returncode
        deadline = time.monotonic() + 10
        while any(c.is_running() and c.status() != "zombie" for c in children):
            assert time.monotonic() < deadline, "a worker outlived its command"
            time.sleep(0.05)
    server.reply = server.respelled
    subprocess.run(command, check=True, capture_output=True)
    assert read(tmp_path / "out/data") == expected
    assert sum(Counter(server.asked).values()) <= 2 * ROWS + 1 + 3 * 8 * workers + workers
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "README.md",
        "data",
        "job.json",
    ]


def test_a_finished_job_needs_no_server_and_refuses_another_source(
    khutwa, server, conversations, tmp_path, capsys
):
    khutwa("chats", source := conversations(3), "--out", out := tmp_path / "out")
    server.reply = lambda _: 500
    khutwa("chats", source, "--out", out)
    assert "is finished. 3 of 3 rows are clean" in capsys.readouterr().out
    with pytest.raises(KhutwaError, match="revision was"):
        khutwa("chats", conversations(4), "--out", out)
    with pytest.raises(KhutwaError, match="already exists"):
        khutwa("chats", source, "--out", tmp_path)


def test_with_no_server_listening_nothing_is_written(source, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(KhutwaError, match="Is the server running"):
            app(
                ["chats", str(source), "--out", str(tmp_path / "o"), "--server", url],
                standalone_mode=False,
            )
    assert not (tmp_path / "o").exists()


def test_a_worker_s_error_reaches_the_user(run, server, source, tmp_path):
    server.reply = lambda _: 401
    words = "chats", source, "--out", tmp_path / "out", "--server", server.url, "--workers", 2
    assert "answered 401" in run("khutwa", "translate", *words, status=1).stderr


@pytest.fixture
def ray_cluster(tmp_path_factory):
    """On loopback. Without a bootstrap file in its home, Ray would query cloud metadata."""
    home = tmp_path_factory.mktemp("ray")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    private["HOME"] = str(home)  # it also holds the cluster's token
    script = (
        "import ray, sys;"
        "head = ray.init('local', num_cpus=2, include_dashboard=False, object_store_memory=2**27);"
        "print(head['gcs_address'], flush=True); sys.stdin.read()"
    )
    env = os.environ | private
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as head:
        yield private | {"RAY_ADDRESS": head.stdout.readline().strip()}


def test_two_ray_workers_give_the_output_of_one_process(
    run, ray_cluster, server, source, expected, tmp_path
):
    words = "chats", source, "--out", tmp_path / "out", "--server", server.url
    run("khutwa", "translate", *words, "--executor", "ray", "--workers", 2, **ray_cluster)
    ours, theirs = (
        {file.relative_to(out): file.read_bytes() for file in out.rglob("*") if file.is_file()}
        for out in (tmp_path / "out", tmp_path / "unbroken")
    )
    assert ours == theirs


def test_slurm_is_given_an_array_that_does_the_job(run, server, source, expected, read, tmp_path):
    scripts = {
        "sbatch": f'cp "$2" {tmp_path}/script; '
        'for n in 0 1; do SLURM_ARRAY_TASK_ID=$n bash "$2"; done; echo 7',
        "scontrol": "echo localhost",
        "srun": 'shift 3; exec "$@"',
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    words = (
        "chats",
        source,
        "--out",
        tmp_path / "out",
        "--server",
        server.url,
        "--executor",
        "slurm",
    )
    assert "partition=NAME" in run("khutwa", "translate", *words, status=1).stderr
    options = "--workers", 2, "--sbatch", "partition=gpu", "--sbatch", "time=1:00:00"
    run(
        "khutwa",
        "translate",
        *words,
        *options,
        PATH=f"{tmp_path}:{os.environ['PATH']}",
        SLURM_NODELIST="",
    )
    assert read(tmp_path / "out/data") == expected
    lines = {*(tmp_path / "script").read_text().splitlines()}
    assert {f"#SBATCH --{option}" for option in ("array=0-1", "partition=gpu", "wait")} <= lines
