"""Times whole programs, from start to exit, without OffBLAS and with it, and compares their output.

A program is the name of one in tools/bench/whole, or a command. With none, all of that folder run.
A short one runs several times, and its best time counts. Rows go to stdout as CSV, and their
summary to stderr.
"""

import argparse
import csv
import importlib.util
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from statistics import geometric_mean

FOLDER = Path(__file__).resolve().parent.parent / "whole"
SOURCES = {path.stem: path for path in sorted(FOLDER.glob("*.*"))}
COLUMNS = [
    "program",
    "result",
    "CPU s",
    "up s",
    "gain",
    "more MiB",
    "down s",
    "CuPy s",
    "gain if free",
    "CPU algebra s",
    "algebra s",
    "GPU calls",
    "verdict",
]
Row = dict[str, float | str]


class ProgramError(Exception):
    pass


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    mebibytes: float
    output: str


def run(command: list[str], settings: dict[str, str]) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        environment = os.environ | {"PYTHONWARNINGS": "ignore"} | settings
        try:
            process = subprocess.Popen(command, env=environment, stdout=output)
        except OSError as error:
            raise ProgramError(f"{command[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            raise ProgramError(f"{'with' if settings else 'without'} OffBLAS, it failed")
        output.seek(0)
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def agree(reference: str, output: str) -> bool:
    """Whole numbers must be equal. Others may differ by one in the last digit that was printed."""

    def match(a: str, b: str) -> bool:
        x, y = Decimal(a), Decimal(b)
        if not (x.is_finite() and y.is_finite()):
            return False
        place = min(int(x.as_tuple().exponent), int(y.as_tuple().exponent))
        return x == y or ("." in a + b and abs(x - y) <= Decimal(10) ** place)

    ours, theirs = output.split(), reference.split()
    return len(ours) == len(theirs) > 0 and all(map(match, theirs, ours))


@dataclass
class Benchmark:
    build: Path
    scale: str
    least_seconds: float
    scratch: Path

    @property
    def preload(self) -> dict[str, str]:
        return {"LD_PRELOAD": str(self.build.resolve() / "liboffblas.so")}

    def command_for(self, source: Path) -> list[str]:
        if source.suffix != ".f90":
            return [
                sys.executable if source.suffix == ".py" else "Rscript",
                str(source),
                self.scale,
            ]
        program = str(self.scratch / source.stem)
        run(
            [
                os.environ.get("FC", "gfortran"),
                "-O2",
                "-o",
                program,
                str(source),
                "-l:libopenblas.so.0",
            ],
            {},
        )
        return [program, self.scale]

    def report(self, command: list[str], **settings: str) -> dict[str, float]:
        path = self.scratch / "report.json"
        run(command, self.preload | {"OFFBLAS_REPORT": str(path)} | settings)
        figures: dict[str, float] = json.loads(path.read_text())
        return figures

    def compare(self, command: list[str]) -> tuple[Row, Run, list[Run]]:
        """The row, the CPU's best run, and all of ours."""
        cpu, ours = [run(command, {})], [run(command, self.preload)]
        while sum(each.seconds for each in cpu) < self.least_seconds and len(cpu) < 100:
            cpu.append(run(command, {}))
            ours.append(run(command, self.preload))
        best, our_best = min(cpu), min(ours)
        row: Row = {
            "CPU s": best.seconds,
            "up s": our_best.seconds,
            "gain": best.seconds / our_best.seconds,
            "more MiB": our_best.mebibytes - best.mebibytes,
        }
        return row, best, ours

    def examine(self, source: Path, is_brief: bool) -> Row:
        """A report slows small calls, so it has runs of its own. The first starts the server."""
        command = self.command_for(source)
        figures = self.report(command)
        row, cpu, runs = self.compare(command)
        row |= {
            "algebra s": figures["algebra_seconds"],
            "GPU calls": figures["gpu_calls"],
            "verdict": figures["verdict"],
        }
        if not is_brief:
            alone = self.report(command, OFFBLAS_MODE="cpu")
            rest = 1 - alone["algebra_seconds"] / alone["wall_seconds"]
            row |= {"CPU algebra s": alone["algebra_seconds"], "gain if free": 1 / max(rest, 0.01)}
            run([str(self.build / "offblas"), "stop"], {})
            runs.append(run(command, self.preload))
            row["down s"] = runs[-1].seconds
        port = FOLDER / "ports" / source.name
        if not is_brief and port.exists() and importlib.util.find_spec("cupy"):
            runs.append(min(run(self.command_for(port), {}) for _ in range(2)))  # once to compile
            row["CuPy s"] = runs[-1].seconds
        row["result"] = "right" if all(agree(cpu.output, each.output) for each in runs) else "WRONG"
        return row

    def measure(self, program: str, is_brief: bool) -> Row:
        try:
            if program in SOURCES:
                return self.examine(SOURCES[program], is_brief)
            return self.compare(shlex.split(program))[0] | {"result": "unchecked"}
        except ProgramError as error:
            return {"result": "FAILED", "verdict": str(error)}


def summarise(rows: list[Row]) -> str:
    def mean(numbers: list[float]) -> str:
        return f"{geometric_mean(numbers):.2f}x over {len(numbers)}" if numbers else "no figure"

    gains = {str(row["program"]): float(row["gain"]) for row in rows if "gain" in row}
    detailed = [row for row in rows if "gain if free" in row]
    dense = [float(row["gain"]) for row in detailed if float(row["gain if free"]) >= 2]
    inside = [float(row["CPU algebra s"]) / float(row["algebra s"]) for row in detailed]
    slower = [f"{name} {gain:.2f}x" for name, gain in gains.items() if gain < 1 / 1.03]
    return (
        f"All programs: {mean(list(gains.values()))}. "
        f"Those that are half dense algebra: {mean(dense)}. "
        f"Inside BLAS and LAPACK: {mean(inside)}.\n"
        f"Slower by over 3%: {', '.join(slower) or 'none'}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Names: {' '.join(SOURCES)}")
    parser.add_argument("build", type=Path, help="the folder of liboffblas.so and offblas")
    parser.add_argument("programs", nargs="*", default=list(SOURCES))
    parser.add_argument("--scale", default="1", help="a factor on the programs' sizes")
    parser.add_argument(
        "--least", type=float, default=2.5, help="the seconds to repeat a program for"
    )
    parser.add_argument("--brief", action="store_true", help="only time the CPU, and the server up")
    options = parser.parse_intermixed_args()
    writer, rows = csv.DictWriter(sys.stdout, COLUMNS), []
    writer.writeheader()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options.build, options.scale, options.least, Path(scratch))
        for program in options.programs:
            row = benchmark.measure(program, options.brief) | {"program": program}
            rows.append(row)
            writer.writerow({k: f"{v:.4g}" if isinstance(v, float) else v for k, v in row.items()})
            sys.stdout.flush()
    print(summarise(rows), file=sys.stderr)
    sys.exit(any(row["result"] in ("WRONG", "FAILED") for row in rows))


if __name__ == "__main__":
    main()
