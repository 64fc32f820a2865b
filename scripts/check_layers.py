#!/usr/bin/env python3
"""Checks that each source includes only its own layer and earlier ones, by paths from the repository's root."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BASE = "util os sync config group allocator datatype topology shm locality diagnostics api"
RUNTIME = "mpi progress bootstrap profiling transport memory collective team rma p2p rpc lock runtime api"
LAYERS = [
    *(f"dart-base/src/{name}" for name in BASE.split()),
    *(f"dart-mpi/src/{name}" for name in RUNTIME.split()),
    "dart-mpi/hdf5",
    *(f"tools/{name}" for name in ["cli", "fabric_formats", "plan", "topo", "inspect", "check"]),
]


def find_layer(path: str) -> int | None:
    return next((index for index, layer in enumerate(LAYERS) if path.startswith((f"{layer}/", f"{layer}."))), None)


def find_violations(path: str, text: str) -> Iterator[str]:
    includes = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    if path.startswith("dart-armci/"):
        allowed = ("dart-armci/", "dart-base/src/util/assert.hpp")
        yield from (f"{name} is not public" for name in includes if "/" in name and not name.startswith(allowed))
        return
    layer = find_layer(path)
    if layer is None:
        yield "its directory is not a layer"
        return
    if path.startswith("dart-base/") and "<mpi.h>" in text:
        yield "dart-base must not include <mpi.h>"
    for name in includes:
        included_layer = find_layer(name)
        if included_layer is None or included_layer > layer:
            yield f"{name} is not in {LAYERS[layer]} or an earlier layer"


def main() -> int:
    sources = [path for top in ["dart-base", "dart-mpi", "dart-armci", "tools"] for path in (ROOT / top).rglob("*.?pp")]
    violation_count = 0
    for source in sorted(sources):
        path = source.relative_to(ROOT).as_posix()
        for violation in find_violations(path, source.read_text()):
            print(f"{path}: {violation}")
            violation_count += 1
    print(f"{len(sources)} sources in {len(LAYERS)} layers, {violation_count} violations")
    return 1 if violation_count else 0


if __name__ == "__main__":
    sys.exit(main())
