"""The jobs of the sweep, and how to launch a program in one."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    name: str
    units: int = 2
    one_node: bool = True
    threads: bool = False

    def make_command(self, build: Path, seconds: float) -> list[str | Path]:
        """Returns the launch command that precedes a program's path, with a timeout of `seconds`."""
        nodes = [] if self.one_node else ["--nodes", "even", "--tcp"]
        environment = [
            # The launcher lets Open MPI yield, which slows it unless units share cores.
            f"OMPI_MCA_mpi_yield_when_idle={int(self.units > len(os.sched_getaffinity(0)))}",
            # Open MPI 4.1's OpenSHMEM crashes at exit with these memory hooks.
            "OMPI_MCA_memory=^patcher",
            f"SHMEM_SYMMETRIC_HEAP_SIZE={'1G' if self.units == 2 else '64M'}",
        ]
        launch = [build.resolve() / "launch", "-n", str(self.units), *nodes]
        return ["timeout", "--kill-after=5", f"{seconds:.1f}", *map(str, launch), "env", *environment]

    def get_builds(self, options: argparse.Namespace) -> list[Path]:
        return [options.build, *([options.second_build] if options.second_build and self.one_node else [])]


JOBS = {
    job.name: job
    for job in (
        Job("node"),
        Job("threads", threads=True),
        Job("3-units", units=3),
        Job("8-units", units=8),
        Job("tcp", one_node=False),
        Job("tcp-threads", one_node=False, threads=True),
    )
}


def add_job_options(parser: argparse.ArgumentParser, default: list[str]) -> None:
    parser.add_argument("--second-build", type=Path, help="a build on another MPI, which adds references on one node")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=default)
