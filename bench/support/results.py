"""Runs benchmark programs, reads their JSON, and prints tables and plots."""

import argparse
import json
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Reference:
    nanoseconds: float
    ratio: float
    target: float | None


@dataclass(frozen=True)
class Case:
    name: str
    nanoseconds: float
    references: dict[str, Reference]
    counters: dict[str, float]


@dataclass(frozen=True)
class Run:
    units: int
    nodes: int
    crowded: bool
    cases: list[Case]


def read_run(path: Path) -> Run:
    """Also accepts the truncated JSON of a program that was killed."""
    text = path.read_text()
    document = json.loads(text if text.endswith("\n}\n") else text + "]}")
    cases = []
    for entry in document["benchmarks"]:
        names = [key.removeprefix("ns:") for key in entry if key.startswith("ns:")]
        references = {
            name: Reference(entry[f"ns:{name}"], entry[f"ratio:{name}"], entry.get(f"target:{name}")) for name in names
        }
        counters = {key: value for key, value in entry.items() if isinstance(value, float)}
        cases.append(Case(entry["name"].partition("/iterations:")[0], entry["real_time"], references, counters))
    context = document["context"]
    return Run(int(context["units"]), int(context["nodes"]), context["crowded"] == "yes", cases)


def make_argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=Path("build"), help="build directory (default: build)")
    parser.add_argument("--out", type=Path, default=Path("build/results"), help="directory for the JSON and the plots")
    parser.add_argument("--prefix", type=shlex.split, default=[], help="command before each launch, such as 'nice'")
    parser.add_argument("--resume", action="store_true", help="keep the results that are already in --out")
    return parser


class Runner:
    """Launches programs according to the options of `make_argument_parser`."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.output_directory: Path = options.out
        self._prefix: list[str] = options.prefix
        self._resume: bool = options.resume
        self.output_directory.mkdir(parents=True, exist_ok=True)

    def is_done(self, result: Path) -> bool:
        return self._resume and result.exists()

    def run_logged(self, log: Path, command: Sequence[str | Path]) -> int:
        """Runs a command, keeps its output and returns its status."""
        with log.open("w") as output:
            return subprocess.run(
                [*self._prefix, *command], stdin=subprocess.DEVNULL, stdout=output, stderr=output, check=False
            ).returncode

    def run_once(self, result: Path, command: Sequence[str | Path]) -> None:
        """Runs a command that writes `result`, and keeps its output beside it."""
        log, unfinished = result.with_suffix(".log"), result.with_suffix(".unfinished")
        if self.is_done(log):
            return
        log.unlink(missing_ok=True)
        if status := self.run_logged(unfinished, command):
            raise SystemExit(f"{shlex.join(map(str, command))} exited with status {status}; see {unfinished}")
        unfinished.rename(log)

    def measure(self, label: str, program: Path, launch: Sequence[str], arguments: Sequence[str]) -> Run:
        """Runs a program at the top of a build directory through that build's launcher."""
        result = self.output_directory / f"{label}.json"
        program = program.resolve()
        self.run_once(result, [program.parent / "launch", *launch, program, *arguments, f"--benchmark_out={result}"])
        return read_run(result)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{float(f'{value:.3g}'):.10f}".rstrip("0").rstrip(".")


def format_duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size:
            return f"{format_number(nanoseconds / size)} {unit}"
    return f"{format_number(nanoseconds)} ns"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown that also reads well in a terminal."""
    lines = [header, *rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n### {title}\n")
    for line in lines:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |")


@dataclass(frozen=True)
class Curve:
    title: str
    points: Sequence[tuple[float, float]]
    style: str


def draw_panels(path: Path, panels: dict[str, list[Curve]], columns: int, settings: str) -> None:
    """Draws log-log panels with gnuplot. `settings` holds further gnuplot commands, such as the axis labels."""
    rows = -(-len(panels) // columns)
    script = [
        f"set terminal svg size {480 * columns},{360 * rows} dynamic noenhanced font 'sans,12' background 'white'",
        f"set multiplot layout {rows},{columns}",
        "set logscale xy; set grid lc rgb '#cccccc'; set key top left Left reverse samplen 2 font ',10'",
        settings,
    ]
    for title, curves in panels.items():
        drawn = [curve for curve in curves if curve.points]
        script.append(f"set title '{title}'")
        script.append("plot " + ", ".join(f"'-' title '{curve.title}' with {curve.style}" for curve in drawn))
        for curve in drawn:
            script += [*(f"{x} {y}" for x, y in curve.points), "e"]
    script.append("unset multiplot")
    path.write_bytes(subprocess.check_output(["gnuplot"], input="\n".join(script).encode()))
