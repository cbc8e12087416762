"""Several workers through datatrove: on this machine, on Ray or on Slurm."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from datatrove.executor import LocalPipelineExecutor, RayPipelineExecutor, SlurmPipelineExecutor
from datatrove.utils.logging import logger

from khutwa.data_pipeline.translation.placement import Executor, Placement
from khutwa.data_pipeline.translation.work import Work
from khutwa.reasoning.errors import KhutwaError

logger.disable("datatrove")  # a worker does this too, when it loads its Task
VLLM_CORES, VLLM_GB_A_CORE = 4, 8


@dataclass(frozen=True)
class Task:
    """A datatrove pipeline step."""

    work: Work = field(repr=False)
    parts: list[int] = field(repr=False)
    parent: int | None  # the command's process, if the workers are on its machine

    def __call__(self, _: object, rank: int, world_size: int) -> None:
        if self.parent:
            threading.Thread(target=_leave_with, args=[self.parent], daemon=True).start()
        try:
            self.work.do(
                self.parts[rank::world_size], "local" if self.parent else socket.gethostname()
            )
        except Exception as error:  # Ray's executor would drop it, and Slurm's bury it in a log
            cause = error if isinstance(error, KhutwaError | OSError) else repr(error)
            (self.work.folder / "logs" / f"error-{rank}.txt").write_text(str(cause), "utf-8")


def _leave_with(parent: int) -> None:
    """A worker whose command was killed must not go on beside the one that resumes."""
    helpers = []
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        helpers = [child for child in process.children() if child.pid != os.getpid()]
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    for helper in helpers:  # datatrove's manager process would wait for ever
        with suppress(psutil.Error):
            helper.kill()
    os._exit(1)


def _ray(task: Task, workers: int, logs: Path, gpus: int) -> None:
    import ray

    try:  # Starting a cluster opens ports and queries cloud metadata, so that is the user's choice.
        ray.init(os.environ.get("RAY_ADDRESS", "auto"), logging_level="ERROR", log_to_driver=False)
    except ConnectionError as error:
        raise KhutwaError(
            f"Cannot join a Ray cluster ({error}). Run `ray start --head`, or set RAY_ADDRESS."
        ) from error
    try:
        if gpus and not ray.cluster_resources().get("GPU"):
            raise KhutwaError("vLLM needs a GPU, and this Ray cluster has none. Pass --server.")
        RayPipelineExecutor(
            [task], workers, logging_dir=str(logs), gpus_per_task=gpus, mem_per_cpu_gb=1
        ).run()
    finally:
        ray.shutdown()


def _slurm(task: Task, workers: int, logs: Path, gpus: int, options: dict[str, str]) -> None:
    if not shutil.which("sbatch"):
        raise KhutwaError("There is no sbatch here. Run this on a Slurm login node.")
    if shlex.quote(str(logs)) != str(logs):  # datatrove writes it into a script unquoted
        raise KhutwaError("On Slurm, --out must be a path with no spaces or special characters.")
    size = {"cpus_per_task": VLLM_CORES, "mem_per_cpu_gb": VLLM_GB_A_CORE} if gpus else {}
    executor = SlurmPipelineExecutor(
        [task],
        workers,
        options["time"],
        options["partition"],
        gpus_per_task=gpus,
        job_name="khutwa-translate",
        qos="",
        env_command=f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"',
        sbatch_args={"wait": ""} | {key: shlex.quote(value) for key, value in options.items()},
        logging_dir=str(logs),
        **size,
    )
    executor.launch_merge_stats = _nothing  # a second job, for counts that we do not keep there
    with suppress(
        subprocess.CalledProcessError
    ):  # sbatch has said why; the parts show what is left
        executor.launch_job()


def _nothing() -> None:
    pass


def run(work: Work, parts: list[int], placement: Placement) -> None:
    """Returns when every worker has ended, and raises the first one's error."""
    logs, gpus = work.folder / "logs", int(not work.model.server)
    shutil.rmtree(logs, ignore_errors=True)  # the saved parts say what is done, not its markers
    logs.mkdir()
    workers = min(placement.workers, len(parts))
    if placement.executor == Executor.RAY:
        _ray(Task(work, parts, None), workers, logs, gpus)
    elif placement.executor == Executor.SLURM:
        _slurm(Task(work, parts, None), workers, logs, gpus, placement.sbatch_options)
    else:
        task = Task(work, parts, os.getpid())
        LocalPipelineExecutor([task], workers, logging_dir=str(logs), start_method="spawn").run()
    for error in sorted(logs.glob("error-*.txt")):
        raise KhutwaError(error.read_text("utf-8"))
