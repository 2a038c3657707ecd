"""The cases to which rocBLAS holds its TRMM, tier by tier."""

import itertools
import random

import pytest
from harness import LINK, REAL_GPU, TESTS, check_rows, compile_to, real_only, run

ALPHAS = ["1", "-3", "0", "2i", "1+2i", "2+3i"]
INTERFACES = ["fortran", "fortran64", "cblas", "cblas64", "row", "row64"]
OPTIONS = list(itertools.product("sdcz", "LR", "LU", "NTC", "NU"))
FORMS = list(itertools.product(["", "_batch", "_batch_strided"], [False, True]))
LEFT = {"side": "L", "uplo": "L", "transa": "N", "diag": "U"}
RIGHT = {"side": "R", "uplo": "L", "transa": "T", "diag": "U"}


def cases(sizes, options, forms):
    """Alphas, interfaces, batch counts and strides are dealt at random among the rest."""
    deal = random.Random(1)
    for (m, n, lda, ldb, ldc), option, (suffix, in_place) in itertools.product(
        sizes, options, forms
    ):
        letter, side, uplo, trans, diag = option
        order, spread = m if side == "L" else n, deal.choice([1, 2])
        if lda < order:
            continue
        yield {
            **{"routine": f"{letter}trmm{suffix}", "side": side, "uplo": uplo, "transa": trans},
            **{
                "diag": diag,
                "m": m,
                "n": n,
                "lda": lda,
                "ldb": ldb,
                "ldc": "" if in_place else ldc,
            },
            "stride_a": spread * lda * order,
            "stride_b": spread * ldb * max(m, n),
            "stride_c": spread * ldc * max(m, n),
            "batch": deal.randint(1, 3) if suffix else 1,
            "alpha": deal.choice(ALPHAS),
            "interface": deal.choice(INTERFACES if min(ldb, ldc) >= n else INTERFACES[:4]),
        }


def test_bad_arguments(tmp_path):
    program = compile_to(
        tmp_path / "a", "gcc", TESTS / "programs/bad_arguments.c", "-rdynamic", *LINK
    )
    outcome = run(program, preload=False)
    assert outcome.report["gpu_calls"] == int(outcome.stdout) > 0


def test_quick(backend):
    """alpha = 0 is also the NaN tier, since the oracle then leaves NaN in A and B."""
    sizes = [(5, 5, 5, 5, 5), (10, 10, 20, 100, 50), (10, 10, 20, 100, 200), (20, 30, 40, 100, 60)]
    check_rows(list(cases(sizes, OPTIONS, FORMS)), **backend)


@pytest.mark.parametrize(
    "size",
    [
        (192, 192, 192, 192, 192),
        (600, 500, 600, 601, 700),
        (800, 900, 801, 901, 902),
        (700, 2, 1000, 700, 800),
        (641, 640, 961, 960, 960),
        (1000, 1001, 1002, 1003, 1004),
    ],
    ids=str,
)
def test_medium_and_large(size):
    """A real GPU gets every option, each in one of the forms. The fake gets a sample."""
    rows = [
        row for i, o in enumerate(OPTIONS) for row in cases([size], [o], [FORMS[i * 7 // 6 % 6]])
    ]
    check_rows(rows if REAL_GPU else random.Random(size[0]).sample(rows, 12))


def test_skinny():
    lengths = (2048, 15000, 30000) if REAL_GPU else (2048, 15000)
    rows = [
        {"routine": letter + "trmm", **shape}
        for letter, order, length in itertools.product("sd", (128, 256, 384), lengths)
        for shape in ({**LEFT, "m": order, "n": length}, {**RIGHT, "m": length, "n": order})
    ]
    check_rows(rows)


@pytest.mark.parametrize("n", [2049, 4097])
@pytest.mark.parametrize("kernels", ["auto", "builtin"] if REAL_GPU else ["auto"])
def test_offsets_past_2_to_the_31_and_32(n, kernels):
    shape = {"routine": "strmm", **LEFT, "n": n, "ldc": n}
    check_rows([{**shape, ld: 1048600} for ld in ("lda", "ldb", "ldc")], OFFBLAS_KERNELS=kernels)


def test_grid_limits(backend):
    rows = [{"routine": "strmm", "m": 3, "n": 2200000, "alpha": alpha} for alpha in (0, 1)]
    rows += [{"routine": "strmm_batch", "n": 3, "batch": 65539, "ldc": 3}]
    rows += [{"routine": "strmm_batch_strided", "n": 4, "batch": 65539}]
    check_rows(rows, **backend)


def test_leading_dimensions_past_2_to_the_31(backend):
    huge = 2**31 + 1
    shapes = [
        {"side": "L", "m": 2, "n": 8000, "lda": huge},
        {"side": "L", "m": 2, "n": 10000, "lda": huge},
        {"side": "L", "m": 8000, "n": 2, "ldb": huge},
        {"side": "R", "m": 512, "n": 2, "lda": huge},
    ]
    rows = [{"routine": "strmm", "interface": "fortran64", **shape} for shape in shapes]
    check_rows(rows, **backend)


@real_only
@pytest.mark.parametrize(
    "shape",
    [
        {**RIGHT, "m": 51200, "n": 4},
        {**RIGHT, "m": 1, "n": 51200},
        {"side": "L", "m": 2, "n": 2**31 + 1},
        {"side": "R", "m": 2**31 + 1, "n": 2},
        {"side": "R", "m": 2**31 - 2, "n": 2},
    ],
    ids=lambda shape: f"{shape['m']}x{shape['n']}",
)
@pytest.mark.parametrize("kernels", ["auto", "builtin"])
def test_stress(shape, kernels):
    check_rows([{"routine": "strmm", "interface": "cblas64", **shape}], OFFBLAS_KERNELS=kernels)


@pytest.mark.parametrize("device", range(1 if REAL_GPU else 4))
def test_repeatability(device):
    rows = [
        {"routine": p + "trmm", "m": m, "n": n} for p in "sz" for m, n in ((600, 500), (800, 900))
    ]
    outcome = check_rows(rows, "--repeats", 4, OFFBLAS_DEVICES=device, FAKE_GPU_DEVICES=4)
    assert outcome.report["gpu"].startswith(f"cuda:{device} ")
