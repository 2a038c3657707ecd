"""Runs the C programs beside this file, and checks the shape of the source tree."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, fake_only

pytestmark = fake_only

# The floors of docs/architecture.md: each folder, and those directly below it.
FLOORS = {
    "shim/entry": ["shim/numpy"],
    "shim/numpy": ["shim/serve"],
    "shim/serve": ["shim/report"],
    "shim/report": ["shim/policy"],
    "shim/policy": ["shim/decode", "shim/settings", "fallback/cpu", "gpu/gpu.h"],
    "shim/decode": ["shim/include", "fallback/provider", "gpu/queue"],
    "shim/settings": ["gpu/queue"],
    "shim/include": [],
    "fallback/cpu": ["fallback/provider"],
    "fallback/provider": ["core/ops", "fortran"],
    "gpu/level2": ["gpu/lapack"],
    "gpu/level3": ["gpu/gpu.h", "gpu/memory"],
    "gpu/lapack": ["gpu/gpu.h", "gpu/memory"],
    "gpu/gpu.h": ["gpu/client"],
    "gpu/memory": ["gpu/client", "gpu/tuning"],
    "gpu/client": ["gpu/queue"],
    "gpu/server": ["gpu/backend"],
    "gpu/backend": ["gpu/queue"],
    "gpu/kernels": ["gpu/queue"],
    "gpu/tuning": ["core/host"],
    "gpu/queue": ["core/ops"],
    "core/ops": ["core/host"],
    "core/host": [],
    "fortran": [],
}


def floor_of(path):
    (floor,) = (floor for floor in FLOORS if str(path).startswith(floor))
    return floor


def reachable(floor):
    return {floor}.union(*map(reachable, FLOORS[floor]))


def test_includes_only_run_downwards():
    sources = [
        p for top in ("core", "fallback", "gpu", "shim") for p in (ROOT / top).rglob("*.[chS]*")
    ]
    includes = [
        (source.relative_to(ROOT), header)
        for source in sources
        if source.suffix != ".cmake"
        for header in re.findall(r'#include "(\w+/.*)"', source.read_text())
    ]
    assert len(includes) > 300
    assert [
        pair for pair in includes if floor_of(pair[1]) not in reachable(floor_of(pair[0]))
    ] == []


@pytest.mark.parametrize("unit", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
@pytest.mark.arm
def test_unit(unit):
    done = subprocess.run(
        [BUILD / f"tests/unit-{unit}"], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
