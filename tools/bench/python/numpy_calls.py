"""Times NumPy's and SciPy's calls on the CPU, under OffBLAS, and in CuPy with its copies.

Usage: numpy_calls.py LIBRARY SIZE[,SIZE]... PRECISIONS numpy|scipy|drivers|stacks|CASE...
PRECISIONS are letters of sdcz. "Inside" is the time in the named routine, copies to and from the
GPU included. > marks a CPU that was not timed, since it took longer for a smaller size.
"""

import ctypes
import importlib
import importlib.util
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from cases import CASES, DRIVERS, NUMPY, SCIPY, STACKS, matrices, spelled

MOST_TURNS = 8  # if OffBLAS seems slower, since a side varies by more than that
TURN_SECONDS = 0.03  # the sides take turns, and each keeps its best median
LONG_SECONDS = 0.15  # a call this long gets one turn
FIGURES_FROM = 1500  # keeping figures costs time, which smaller sizes would show
CPU_UP_TO = 4096


class Timing(NamedTuple):
    seconds: float
    inside: float
    on_gpu: bool


def seconds_in(routine: str) -> float:
    text = ctypes.create_string_buffer(1 << 20)
    ctypes.CDLL(None).offblas_report(text, ctypes.c_size_t(len(text)))
    entry = json.loads(text.value)["routines"].get(routine, {})
    return float(entry.get("cpu_seconds", 0) + entry.get("gpu_seconds", 0))


def time_once(side: str, case: str, letter: str, a: Any, s: Any) -> Timing:
    name, call = CASES[case]
    offblas, routine = ctypes.CDLL(None), letter + spelled(name, a.dtype)
    watched = len(a) >= FIGURES_FROM
    if watched:
        offblas.offblas_keep_figures()
    inside, gpu_calls = watched and seconds_in(routine), offblas.offblas_gpu_calls()
    began = time.perf_counter()
    if side == "cupy":
        cupy = importlib.import_module("cupy")
        first = s if case in ("cholesky", "eigh") else a
        on_device = cupy.asarray(first)
        second = cupy.asarray(s if "matmul" in case else s[:1]) if first is a else on_device
        _result = call(cupy, on_device, second).get()
    else:
        _result = call(np, a, s)
    seconds = time.perf_counter() - began
    inside = watched and seconds_in(routine) - inside
    return Timing(seconds, inside, offblas.offblas_gpu_calls() > gpu_calls)


def take_turn(*request: Any) -> Timing:
    """The first call warms up, unless it is long."""
    first, runs = time_once(*request), list[Timing]()
    if first.seconds > LONG_SECONDS * (1 if request[0] == "cpu" else 10):
        return first
    began = time.perf_counter()
    while time.perf_counter() - began < (TURN_SECONDS if len(runs) > 2 else LONG_SECONDS):
        runs.append(time_once(*request))
    return statistics.median_low(runs)


def work(side: str) -> None:
    operands = lru_cache(1)(matrices)
    deadline = time.monotonic() + (10 if side == "auto" else 0)
    while not ctypes.CDLL(None).offblas_gpu_calls() and time.monotonic() < deadline:
        np.linalg.eigh(operands(3500, "d")[1])  # until starting the GPU has been repaid
    for line in sys.stdin:
        case, n, letter = json.loads(line)
        print(json.dumps(take_turn(side, case, letter, *operands(n, letter))), flush=True)


class Side:
    """A process, stopped between its turns, so that its spinning threads disturb no other."""

    def __init__(self, library: str, name: str) -> None:
        mode = "auto" if name == "auto" else "cpu"
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", sys.executable, __file__, "--work", name],
            env=os.environ
            | {"LD_PRELOAD": os.path.abspath(library), "OFFBLAS_MODE": mode, "OFFBLAS_REUSE": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.time("matmul", 8, "d")

    def time(self, *request: Any) -> Timing:
        assert self.process.stdin
        assert self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"{request} failed")
        self.process.send_signal(signal.SIGSTOP)
        return Timing(*json.loads(answer))


def cells(theirs: float, ours: float, mark: str = "") -> str:
    """Their milliseconds, and the ratio to ours."""
    return f"{f'{mark}{theirs * 1e3:.2f}':>10}{theirs / ours:7.2f}" if theirs and ours else " " * 17


def main(library: str, sizes: list[int], letters: str, cases: list[str]) -> None:
    ours, cpu = Side(library, "auto"), Side(library, "cpu")
    has_cupy = importlib.util.find_spec("cupy") and set(cases) & set(NUMPY)
    cupy = Side(library, "cupy") if has_cupy else None
    print(
        f"{'case':18}{'n':>6}{'ours ms':>10}  on{'CPU ms':>10}  ratio{'CuPy ms':>10}  ratio", end=""
    )
    print(f"{'inside':>10}{'CPU ms':>10}  ratio")
    before: dict[str, Timing] = {}
    for letter, n, case in product(letters, sorted(sizes), cases):
        mine, theirs = ours.time(case, n, letter), before.get(letter + case)
        mark = ">" if theirs and n > CPU_UP_TO and theirs.seconds > mine.seconds else ""
        theirs = theirs if theirs and mark else cpu.time(case, n, letter)
        for turn in range(1, MOST_TURNS if theirs.seconds < LONG_SECONDS and not mark else 0):
            if turn > 1 and mine.seconds < 1.05 * theirs.seconds:
                break
            mine = min(mine, ours.time(case, n, letter))
            theirs = min(theirs, cpu.time(case, n, letter))
        before[letter + case] = theirs
        compared = case in NUMPY and (case == "matmul" or n <= CPU_UP_TO) and n >= 1024
        peer = cupy.time(case, n, letter).seconds if cupy and compared else 0
        print(
            f"{letter} {case:16}{n:6}{mine.seconds * 1e3:10.2f} {'GPU' if mine.on_gpu else 'CPU'}"
            f"{cells(theirs.seconds, mine.seconds, mark)}{cells(peer, mine.seconds)}"
            f"{f'{mine.inside * 1e3:.2f}' if mine.inside else '':>10}"
            f"{cells(theirs.inside, mine.inside, mark)}".rstrip(),
            flush=True,
        )


if __name__ == "__main__":
    groups = {"numpy": list(NUMPY), "scipy": list(SCIPY), "drivers": list(DRIVERS)}
    groups["stacks"] = list(STACKS)
    chosen = [case for word in sys.argv[4:] for case in groups.get(word, [word])]
    if sys.argv[1:2] == ["--work"]:
        work(sys.argv[2])
    elif chosen and set(chosen) <= set(CASES) and set(sys.argv[3]) <= set("sdcz"):
        main(sys.argv[1], [int(size) for size in sys.argv[2].split(",")], sys.argv[3], chosen)
    else:
        sys.exit(f"{__doc__}Cases: {' '.join(CASES)}")
