"""Starts jobs and runs the fletch command on them. CTest passes the programs' paths in the environment."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

FLETCH = os.environ["FLETCH"]
LAUNCH = os.environ["LAUNCH"]
MPI_TARGET = os.environ["MPI_TARGET"]
DART_TARGET = os.environ["DART_TARGET"]
TIMEOUT_SECONDS = int(os.environ.get("TEST_TIMEOUT_SECONDS", "60"))

Json = dict[str, Any]


def run(*command: object, **variables: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )


def run_fletch_json(*arguments: object, **variables: str) -> Json:
    result = run(FLETCH, *arguments, "--json", **variables)
    assert result.returncode == 0, result.stderr
    document: Json = json.loads(result.stdout)
    return document


def wait_until(condition: Callable[[], object], describe: Callable[[], object] = str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"timed out: {describe()}"
        time.sleep(0.02)


def get_process_state(pid: int) -> str:
    """Return the state letter in /proc/PID/stat, or "" if the process does not exist."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return ""


def walk_frames(tree: list[Json]) -> Iterator[Json]:
    for node in tree:
        yield node
        yield from walk_frames(node["children"])


def find_ranks_in(stack: Json, function: str) -> list[str]:
    return [node["ranks"] for node in walk_frames(stack["tree"]) if node["function"] == function]


class Job:
    """A running job. Each rank prints "ready RANK PID" to the log."""

    def __init__(self, directory: Path, command: Sequence[object], ranks: int, **variables: str) -> None:
        self.release_file = directory / "release"
        self.log = directory / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env={**os.environ, "RELEASE_FILE": str(self.release_file), **variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.pid = self.process.pid
        self.ranks = ranks

    def wait_for_ranks(self) -> None:
        wait_until(lambda: len(self.read_pids()) == self.ranks or self.process.poll() is not None, self.log.read_text)
        assert len(self.read_pids()) == self.ranks, self.log.read_text()

    def read_pids(self) -> list[int]:
        lines = [line.split() for line in self.log.read_text().split("\n")[:-1] if line.startswith("ready ")]
        return [int(line[2]) for line in sorted(lines, key=lambda line: int(line[1]))]

    def release_and_wait(self) -> int:
        self.release_file.touch()
        return self.process.wait(TIMEOUT_SECONDS)

    def terminate(self) -> None:
        self.release_file.touch()
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGTERM)
            self.process.wait(TIMEOUT_SECONDS)


class JobTest(unittest.TestCase):
    maxDiff = None

    def make_temp_directory(self) -> Path:
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write_script(self, name: str, text: str, directory: Path | None = None) -> Path:
        path = (directory or self.make_temp_directory()) / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def start_job(self, command: Sequence[object], ranks: int, **variables: str) -> Job:
        job = Job(self.make_temp_directory(), command, ranks, **variables)
        self.addCleanup(job.terminate)
        job.wait_for_ranks()
        return job

    def launch_job(self, ranks: int, *command: object, **variables: str) -> Job:
        return self.start_job([LAUNCH, "-n", ranks, *command], ranks, **variables)

    def poll_until(self, query: Callable[[], Json], is_expected: Callable[[Json], object]) -> Json:
        """Repeat `query` until `is_expected`: a rank prints "ready" before it waits, so early results may differ."""
        responses: list[Json] = []

        def try_once() -> object:
            responses.append(query())
            return is_expected(responses[-1])

        wait_until(try_once, lambda: responses[-1])
        return responses[-1]

    def wait_for_diagnosis(self, verdict: str, waits: list[tuple[str, str, str]], *arguments: object) -> Json:
        """Poll `fletch why` until it reports `verdict` and `waits`, given as (units, call, waiting_for)."""

        def is_expected(response: Json) -> bool:
            found = sorted((wait["units"], wait["call"], wait["waiting_for"]) for wait in response["waits"])
            return bool(response["verdict"] == verdict and found == waits)

        return self.poll_until(lambda: run_fletch_json("why", "--interval", 0.2, *arguments), is_expected)
