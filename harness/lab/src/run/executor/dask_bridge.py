"""Passes skx's jobs to a Dask cluster. Messages are lines of JSON on standard input and output.

Workers get `run_job` by value, so they need nothing of skx but its binary.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import logging
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path
from typing import Any

CONNECT_SECONDS = 15
COUNT_THREADS_EVERY_SECONDS = 10
KILLED = -9
# Source text runs on any Python, so a worker looks at its own version before it loads `run_job`'s bytecode.
GUARDED_JOB = (
    "__import__('pickle').loads(job)(*arguments) if __import__('sys').implementation.cache_tag == python else None"
)


def find_binary(setup: dict[str, Any]) -> str:
    """Only the build that started the run may add to its results."""
    candidates = [os.environ.get("SKX_BINARY"), shutil.which("skx"), setup["path"]]
    found = [path for path in candidates if path and os.path.isfile(path)]
    for path in found:
        if hashlib.sha256(Path(path).read_bytes()).hexdigest() == setup["sha256"]:
            return str(path)
    cause = f"{found[0]} on a worker is another build of skx" if found else "a worker has no skx"
    raise RuntimeError(f"{cause}; put a copy of this binary on each worker's PATH, or name it in its SKX_BINARY")


def run_job(setup: dict[str, Any], request: str, data: bytes, *libraries: bytes) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="skx-") as folder:
        paths = [Path(folder, f"plugin-{index}.so") for index in range(len(libraries))]
        for index, path in enumerate(paths):
            path.write_bytes(libraries[index])
        command = [find_binary(setup), "worker", "--jobs=1", "--", *map(str, paths)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdin and process.stdout
            # Its input stays open: it exits when that closes. If it is gone already, its exit status says why.
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(request.encode() + b"\n" + data)
                process.stdin.flush()
            reply = None
            for line in process.stdout:
                printed, is_reply, record = line.decode(errors="replace").partition(setup["mark"])
                reply = record if is_reply else reply
                sys.stderr.write(printed)
            return {"code": process.wait(), "reply": reply}


def say(**message: Any) -> None:
    print(json.dumps(message), file=sys.__stdout__, flush=True)


def check_pythons(client: Any) -> None:
    """A function that one minor version of Python has pickled crashes another."""
    own = ".".join(map(str, sys.version_info[:2]))
    for address, versions in client.get_versions()["workers"].items():
        other = ".".join(versions["host"]["python"].split(".")[:2])
        if other != own:
            raise ValueError(
                f"the worker {address} runs Python {other}, and {sys.executable} is {own}; "
                f"set SKX_PYTHON to a Python {other}, or start the workers with {own}"
            )


def report_endings(client: Any, ended: queue.Queue[tuple[int, Any]]) -> None:
    from distributed import KilledWorker

    counted = time.monotonic()
    try:
        while True:
            job, future = ended.get()
            try:
                ending = future.result()
            except KilledWorker:
                ending = {"code": KILLED, "reply": None}
            if ending is None:
                check_pythons(client)
                raise ValueError("a worker that has left ran another version of Python")
            say(ended=[job, ending])
            future.release()
            if time.monotonic() - counted > COUNT_THREADS_EVERY_SECONDS:
                say(threads=sum(client.nthreads().values()))
                counted = time.monotonic()
    # skx must hear of any end, or it would wait for good. A lost scheduler raises no plain Exception.
    except BaseException as error:  # noqa: BLE001
        is_lost = "Cancel" in type(error).__name__ or not str(error)
        say(error="the scheduler is gone; a rerun does the trials that are missing" if is_lost else str(error))


def relay(client: Any, setup: dict[str, Any]) -> None:
    import cloudpickle  # type: ignore[import-untyped]

    guard = {"job": cloudpickle.dumps(run_job), "python": sys.implementation.cache_tag}
    ended: queue.Queue[tuple[int, Any]] = queue.Queue()
    check_pythons(client)
    say(threads=sum(client.nthreads().values()))
    threading.Thread(target=report_endings, args=(client, ended), daemon=True).start()
    files, running = {}, {}
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if "file" in message:
            # A task and not `scatter`, so that the scheduler can make it again if its worker dies.
            data = sys.stdin.buffer.read(message["bytes"])
            files[message["file"]] = client.submit(bytes, data, key=f"skx-file-{message['file']}")
        else:
            needed = [files[name] for name in [message["input"], *message["libraries"]]]
            job = message["job"]
            names = {**guard, "arguments": [setup, message["request"], *needed]}
            running[job] = client.submit(eval, GUARDED_JOB, names, pure=False)
            running[job].add_done_callback(lambda future, job=job: ended.put((job, future)))


def main() -> None:
    sys.stdout = sys.stderr
    warnings.filterwarnings("ignore", message="Sending large graph")
    setup = json.loads(sys.stdin.buffer.readline())
    try:
        import dask.config
        from distributed import Client
    except ImportError as error:
        return say(error=f"{sys.executable}: {error}; run `pip install distributed`, or set SKX_PYTHON")
    # What goes wrong reaches the user as one line, not as the client's tracebacks.
    logging.disable(logging.CRITICAL)
    address = setup["address"] or dask.config.get("scheduler-address", None)
    if not address:
        return say(error="name the scheduler with --scheduler or DASK_SCHEDULER_ADDRESS")
    try:
        with Client(address, timeout=CONNECT_SECONDS) as client:  # type: ignore[no-untyped-call]
            relay(client, setup)
    except (OSError, ValueError) as error:
        say(error=f"{address}: {error}")


if __name__ == "__main__":
    main()
