"""Runs programs under the built library, on the fake GPU or, with TEST_GPU=real, a real one."""

import contextlib
import ctypes
import json
import mmap
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
TESTS = ROOT / "tests"
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / "liboffblas.so"
COMMAND = BUILD / "offblas"
# That of a cross build, whose programs tools/check-arm has qemu run.
TRIPLET = os.environ.get("TEST_TRIPLET")
# Where Debian's reference libraries and testers are, or have been unpacked.
DEBIAN = Path(os.environ.get("TEST_DEBIAN", "/"), "usr/lib").resolve() / (
    TRIPLET or f"{os.uname().machine}-linux-gnu"
)
NETLIB = DEBIAN / "blas/libblas.so.3"
REFERENCE = [DEBIAN / "lapack/liblapack.so.3", NETLIB]
REFERENCE_PATH = f"{DEBIAN}/lapack:{DEBIAN}/blas"
REAL_GPU = os.environ.get("TEST_GPU") == "real"
LINK = [f"-I{ROOT}/shim/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-loffblas"]
SHARED_SETTINGS = {}  # see many_calls in conftest.py

fake_only = pytest.mark.skipif(REAL_GPU, reason="steers the fake GPU")
real_only = pytest.mark.skipif(not REAL_GPU, reason="needs a real GPU")


def needs_debian_programs():
    if REAL_GPU and not shutil.which("octave-cli"):
        pytest.skip("this GPU machine lacks the programs that tools/check installs")


def needs_mount_namespaces():
    if run("unshare", "-rm", "true", preload=False, check=False).status:
        pytest.skip("mount namespaces are not allowed here")


class Statistics(ctypes.Structure):
    """The fake's figures and controls, as tests/fake/fake.h has them."""

    NUMBERS = """allocation fail fail_from kill hang wrong delay starts calls results bytes_up
        bytes_down pinned most_pinned most_device allocations builtin_launches solver_calls
        emulated"""
    _fields_ = (
        *((name, ctypes.c_int64) for name in NUMBERS.split()),
        ("used", ctypes.c_int64 * 8),
        ("launches", ctypes.c_int64 * 8),
        ("violation", ctypes.c_char * 256),
    )

    def __getitem__(self, name):
        return getattr(self, name)


def fake_gpu():
    """For a script under test, once its server has started: the fake's live controls."""
    with Path(os.environ["FAKE_GPU_STATS"]).open("r+b") as file:
        return Statistics.from_buffer(mmap.mmap(file.fileno(), 0))


def servers_in(folder):
    """The servers that were started with this XDG_RUNTIME_DIR."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if b"offblas serve" in (process / "cmdline").read_bytes().split(b"\0") and (
                f"XDG_RUNTIME_DIR={folder}\0".encode() in (process / "environ").read_bytes()
            ):
                found.append(int(process.name))
    return found


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return result


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    report: dict
    fake: Statistics

    def offloaded(self, routine):
        return self.report["routines"].get(routine, {}).get("gpu_calls", 0)


def read_json(path):
    return json.loads(path.read_text()) if path.exists() else None


def environment(folder, gpu="cuda", mode="gpu", preload=True, **settings):
    """`gpu` is a vendor, or None for a machine without one. A setting of None unsets it."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OFFBLAS_")}
    variables = {
        **inherited,
        "OFFBLAS_MODE": mode,
        "OFFBLAS_REPORT": folder / "report.json",
        "OFFBLAS_LINGER": 0,
        "FAKE_GPU_STATS": None if REAL_GPU else folder / "fake",
        "XDG_CACHE_HOME": folder,
        "XDG_RUNTIME_DIR": folder,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(TESTS), inherited.get("PYTHONPATH")])),
        "LD_PRELOAD": LIBRARY if preload else None,
        "CUDA_VISIBLE_DEVICES": inherited.get("CUDA_VISIBLE_DEVICES") if gpu else "",
        **SHARED_SETTINGS,
        **settings,
    }
    paths = [settings.get("LD_LIBRARY_PATH")]
    if gpu and not (REAL_GPU and gpu == "cuda"):
        paths.append(BUILD / "tests" / ("hip-on-cuda" if REAL_GPU else gpu))
    paths.append(inherited.get("LD_LIBRARY_PATH"))
    variables["LD_LIBRARY_PATH"] = ":".join(str(path) for path in paths if path) or None
    return {k: str(v) for k, v in variables.items() if v is not None}


def read_fake(folder):
    path = folder / "fake"
    data = path.read_bytes() if path.exists() else b""
    figures = Statistics.from_buffer_copy(data.ljust(ctypes.sizeof(Statistics), b"\0"))
    assert not figures.violation, figures.violation
    return figures


def run(*command, check=True, stdin="", cwd=None, **options):
    """Runs a command in that environment, with a server of its own, which must end with it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        done = subprocess.run(
            [str(word) for word in command],
            env=environment(folder, **options),
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=cwd or folder,
            timeout=600,
            check=False,
        )
        assert eventually(lambda: not servers_in(folder))
        fake = read_fake(folder)
        assert not check or done.returncode == 0, f"{done.returncode}\n{done.stdout}{done.stderr}"
        return Outcome(
            done.returncode, done.stdout, done.stderr, read_json(folder / "report.json"), fake
        )


def python(script, *arguments, launcher=(), **options):
    return run(*launcher, sys.executable, "-c", script, *arguments, **options)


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
    compiler = f"{TRIPLET}-{compiler}" if TRIPLET else compiler
    subprocess.run([compiler, "-o", output, *arguments], check=True, cwd=output.parent)
    return output
