#!/usr/bin/env python3
"""Times `fletch stack` on a running job against eu-stack on each of its ranks, in alternating rounds."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def time_commands(commands: list[list[str]]) -> tuple[float, list[str]]:
    start = time.perf_counter()
    outputs = [subprocess.run(command, capture_output=True, text=True, check=False).stdout for command in commands]
    return time.perf_counter() - start, outputs


def measure_stack_time(fletch: list[str], peers: dict[str, list[list[str]]], ranks: int, rounds: int) -> None:
    fletch_seconds: list[float] = []
    peer_seconds: dict[str, list[float]] = {name: [] for name in peers}
    for _ in range(rounds):
        seconds, (output,) = time_commands([fletch])
        assert sum(node["count"] for node in json.loads(output)["tree"] if node["function"] == "main") == ranks
        fletch_seconds.append(seconds)
        for name, commands in peers.items():
            seconds, outputs = time_commands(commands)
            assert all(" main" in output for output in outputs)
            peer_seconds[name].append(seconds)
    median, slowest = statistics.median(fletch_seconds), max(fletch_seconds)
    print(f"fletch stack, {ranks} ranks: {median:.3f} s (slowest {slowest:.3f} s; target 2 s at 64)")
    for name, times in peer_seconds.items():
        ratio = statistics.median(a / b for a, b in zip(fletch_seconds, times))
        print(f"{name} on each: {statistics.median(times):.3f} s; ratio {ratio:.3f} (target 0.5)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--spin", action="store_true", help="let the ranks spin in MPI_Barrier; leaves eu-stack out")
    options = parser.parse_args()

    build = options.build.resolve()
    target = [build / "test/integration/inspect/inspect-mpi-target", "spin" if options.spin else "asleep"]
    os.environ.pop("DEBUGINFOD_URLS", None)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["RELEASE_FILE"] = release = f"{directory}/release"
        command = [build / "launch", "-n", str(options.ranks), *target]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
            try:
                assert job.stdout
                pids = [job.stdout.readline().split()[2] for _ in range(options.ranks)]
                flags = [] if options.spin else ["-1", "-1 --source --inlines"]
                peers = {f"eu-stack {each}": [["eu-stack", *each.split(), "-p", pid] for pid in pids] for each in flags}
                fletch = [str(build / "tools/fletch"), "stack", "--local", "--json", str(job.pid)]
                measure_stack_time(fletch, peers, options.ranks, options.rounds)
            finally:
                Path(release).touch()


if __name__ == "__main__":
    main()
