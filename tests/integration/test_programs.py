"""The benchmark of whole programs, at sizes that only show that it works."""

import csv
import runpy
import sys

import pytest
from harness import BUILD, ROOT, fake_only, run

pytestmark = fake_only
RUNNER = ROOT / "tools/bench/python/programs.py"


def benchmark(*arguments, **options):
    command = [sys.executable, RUNNER, BUILD, "--scale", 0.04, "--least", 0, *arguments]
    outcome = run(*command, preload=False, check=False, OFFBLAS_REPORT=None, **options)
    return outcome, {row["program"]: row for row in csv.DictReader(outcome.stdout.splitlines())}


def test_each_language_and_the_ports(tmp_path):
    (tmp_path / "cupy.py").write_text("from numpy import *\nasnumpy = asarray\n")
    ported = ["pinv", "training", "band_structure"]
    outcome, rows = benchmark(*ported, "regression", "blocked_solver", PYTHONPATH=tmp_path)
    assert (outcome.status, len(rows)) == (0, 5), outcome.stderr
    for name, row in rows.items():
        assert (row["result"], bool(row["CuPy s"])) == ("right", name in ported)
        assert int(row["GPU calls"]) > 0 < float(row["down s"])
        assert float(row["gain if free"]) >= 1


def test_a_wrong_result_and_a_failure_are_shown():
    outcome, rows = benchmark(
        "--brief",
        "blocked_solver",
        "no-such-program",
        FAKE_GPU_WRONG=1,
        FAKE_GPU_STATS=None,
        OFFBLAS_KERNELS="vendor",
    )
    assert (outcome.status, [row["result"] for row in rows.values()]) == (1, ["WRONG", "FAILED"])


@pytest.mark.parametrize(
    ("reference", "output", "agrees"),
    [
        ("7 1.2345", "7 1.2346", True),
        ("1.2", "1.1999", True),
        ("4.168e+06", "4.169e+06", True),
        ("1.2345", "1.2347", False),
        ("1.2", "1.29", False),
        ("2500", "2499", False),
        ("nan", "nan", False),
        ("1.5 2.5", "1.5", False),
        ("", "", False),
    ],
)
def test_outputs_may_differ_in_their_last_digit(reference, output, agrees):
    assert runpy.run_path(RUNNER)["agree"](reference, output) == agrees
