"""Netlib's BLAS testers. They exit with 0 even when they fail, so their text is read."""

import pytest
from harness import DEBIAN, REAL_GPU, run

pytestmark = pytest.mark.usefixtures("many_calls")


LEVEL2 = {"sd": "gemv symv trmv trsv", "cz": "gemv hemv trmv trsv"}
LEVEL3 = {
    "sd": "gemm symm trmm trsm syrk syr2k",
    "cz": "gemm symm trmm trsm syrk syr2k hemm herk her2k",
}


def check(outcome, text, letter, level):
    names = (LEVEL3 if level == 3 else LEVEL2)["sd" if letter in "sd" else "cz"].split()
    routines = len(names) if level == 3 else 16 + (letter in "cz")
    assert "***" not in text, text
    assert text.count("PASSED THE TESTS OF ERROR-EXITS") == routines, text
    assert text.count("COMPUTATIONAL TESTS") >= routines, text
    assert all(outcome.offloaded(letter + name) > 100 for name in names)
    assert list(outcome.report["cpu_reasons"]) == ["nothing to multiply"] * (level == 3)


@pytest.mark.parametrize(("folder", "level"), [("blas", 3), ("blas64", 2)])
@pytest.mark.parametrize("letter", "sdcz")
def test_fortran(tmp_path, letter, folder, level, backend):
    here, name = DEBIAN / folder, f"{letter}blat{level}"
    cases = (here / f"{name}.in").read_text()
    outcome = run(
        here / f"xblat{level}{letter}", stdin=cases, cwd=tmp_path, LD_LIBRARY_PATH=here, **backend
    )
    check(outcome, (tmp_path / f"{name}.out").read_text(), letter, level)


def run_cblas(letter, folder, level, **options):
    here = DEBIAN / folder
    cases = (here / f"{letter}in{level}").read_text()
    outcome = run(here / f"x{letter}cblat{level}", stdin=cases, LD_LIBRARY_PATH=here, **options)
    check(outcome, outcome.stdout, letter, level)
    return outcome


@pytest.mark.parametrize(("folder", "level"), [("blas64", 3), ("blas", 2)])
@pytest.mark.parametrize("letter", "sdcz")
def test_cblas(letter, folder, level, backend):
    run_cblas(letter, folder, level, **backend)


@pytest.mark.parametrize("letter", "dz")
def test_cblas_under_emulation(letter):
    outcome = run_cblas(letter, "blas", 3, OFFBLAS_EMULATION=1)
    assert "END OF TESTS" in outcome.stdout
    assert REAL_GPU or outcome.fake["emulated"] > 100
