"""Netlib's level-3 testers. They exit with 0 even when they fail, so their text is read."""

import pytest
from harness import DEBIAN, run

pytestmark = pytest.mark.usefixtures("one_core")


def check(outcome, text, letter):
    names = ["gemm", "symm", "trmm", "trsm", "syrk", "syr2k"]
    names += ["hemm", "herk", "her2k"] if letter in "cz" else []
    assert "***" not in text, text
    assert text.count("PASSED THE TESTS OF ERROR-EXITS") == len(names), text
    assert text.count("COMPUTATIONAL TESTS") >= len(names), text
    assert all(outcome.offloaded(letter + name) > 100 for name in names)
    assert list(outcome.report["cpu_reasons"]) == ["nothing to multiply"]


@pytest.mark.parametrize("folder", ["blas", "blas64"])
@pytest.mark.parametrize("letter", "sdcz")
def test_fortran(tmp_path, letter, folder, backend):
    here = DEBIAN / folder
    cases = (here / f"{letter}blat3.in").read_text()
    outcome = run(
        here / f"xblat3{letter}", stdin=cases, cwd=tmp_path, LD_LIBRARY_PATH=here, **backend
    )
    check(outcome, (tmp_path / f"{letter}blat3.out").read_text(), letter)


@pytest.mark.parametrize("folder", ["blas", "blas64"])
@pytest.mark.parametrize("letter", "sdcz")
def test_cblas(letter, folder, backend):
    here = DEBIAN / folder
    cases = (here / f"{letter}in3").read_text()
    outcome = run(here / f"x{letter}cblat3", stdin=cases, LD_LIBRARY_PATH=here, **backend)
    check(outcome, outcome.stdout, letter)
