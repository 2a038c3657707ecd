"""Runs programs under the built library, on the fake GPU or, with TEST_GPU=real, a real one."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
TESTS = ROOT / "tests"
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / "liboffblas.so"
COMMAND = BUILD / "offblas"
# Where Debian's reference libraries and testers are, or have been unpacked.
DEBIAN = Path(os.environ.get("TEST_DEBIAN", "/")).resolve() / "usr/lib/x86_64-linux-gnu"
NETLIB = DEBIAN / "blas/libblas.so.3"
REAL_GPU = os.environ.get("TEST_GPU") == "real"
LINK = [f"-I{ROOT}/shim/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-loffblas"]

fake_only = pytest.mark.skipif(REAL_GPU, reason="steers the fake GPU")
real_only = pytest.mark.skipif(not REAL_GPU, reason="needs a real GPU")


def needs_debian_programs():
    if REAL_GPU and not shutil.which("octave-cli"):
        pytest.skip("this GPU machine lacks the programs that tools/check installs")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    report: dict
    fake: dict

    def offloaded(self, routine):
        return self.report["routines"].get(routine, {}).get("gpu_calls", 0)


def read_json(path):
    return json.loads(path.read_text()) if path.exists() else None


def run(*command, gpu="cuda", mode="gpu", preload=True, check=True, stdin="", cwd=None, **settings):
    """`gpu` is a vendor, or None for a machine without one. A setting of None unsets it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("OFFBLAS_")}
        environment = {
            **inherited,
            "OFFBLAS_MODE": mode,
            "OFFBLAS_REPORT": folder / "report.json",
            "FAKE_GPU_STATS": folder / "fake.json",
            "XDG_CACHE_HOME": folder,
            "LD_PRELOAD": LIBRARY if preload else None,
            "CUDA_VISIBLE_DEVICES": inherited.get("CUDA_VISIBLE_DEVICES") if gpu else "",
            **settings,
        }
        paths = [settings.get("LD_LIBRARY_PATH")]
        if gpu and not (REAL_GPU and gpu == "cuda"):
            vendor = BUILD / "tests" / ("hip-on-cuda" if REAL_GPU else gpu)
            paths.append(vendor)
        paths.append(inherited.get("LD_LIBRARY_PATH"))
        environment["LD_LIBRARY_PATH"] = ":".join(str(path) for path in paths if path) or None
        done = subprocess.run(
            [str(word) for word in command],
            env={k: str(v) for k, v in environment.items() if v is not None},
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=cwd or folder,
            timeout=600,
            check=False,
        )
        assert not check or done.returncode == 0, f"{done.returncode}\n{done.stdout}{done.stderr}"
        figures = [read_json(folder / name) for name in ("report.json", "fake.json")]
        return Outcome(done.returncode, done.stdout, done.stderr, *figures)


def python(script, *arguments, **options):
    return run(sys.executable, "-c", script, *arguments, **options)


def offblas(*arguments, **options):
    return run(COMMAND, *arguments, preload=False, **options)


def selftest(*arguments, **options):
    """The oracle, which itself requires each call to be offloaded unless told otherwise."""
    outcome = offblas("selftest", *arguments, **options)
    assert "--anywhere" in arguments or outcome.report["gpu_calls"] > 0
    return outcome


def check_rows(rows, *arguments, **options):
    columns = list(dict.fromkeys(key for row in rows for key in row))
    lines = [columns, *([str(row.get(column, "")) for column in columns] for row in rows)]
    table = "".join(",".join(line) + "\n" for line in lines)
    outcome = selftest("--workload", "/dev/stdin", *arguments, stdin=table, **options)
    assert f"{len(rows)} of {len(rows)} calls passed" in outcome.stdout
    return outcome


def compile_to(output, compiler, *arguments):
    subprocess.run([compiler, "-o", output, *arguments], check=True, cwd=output.parent)
    return output
