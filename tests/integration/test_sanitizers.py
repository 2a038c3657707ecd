"""The library and the command, built again under each sanitizer."""

import subprocess

import pytest
from harness import NETLIB, ROOT, TESTS, compile_to, fake_only, run

pytestmark = fake_only


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_clean(tmp_path, sanitizer):
    flags = [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all"]
    # The loader chooses among a function's clones before TSan is ready to watch it.
    (tmp_path / "one_clone.h").write_text("#define target_clones(...) unused\n")
    c_flags = " ".join([*flags, f"-include {tmp_path}/one_clone.h"])
    options = [f"-DCMAKE_C_FLAGS={c_flags}", "-DCMAKE_BUILD_TYPE=Debug"]
    options += ["-DOFFBLAS_AMD_TARGETS=", "-DOFFBLAS_NVIDIA_TARGETS=sm_90"]
    subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, *options], check=True)
    subprocess.run(["cmake", "--build", tmp_path, "-j2", "--target", "command"], check=True)
    link = [
        *flags,
        f"-I{ROOT}/shim/include",
        f"-L{tmp_path}",
        f"-Wl,-rpath,{tmp_path}",
        "-loffblas",
    ]
    life = compile_to(tmp_path / "life", "gcc", "-fopenmp", TESTS / "programs/life.c", *link)
    solvers = compile_to(tmp_path / "solvers", "gfortran", TESTS / "programs/solvers.f90", *link)

    def clean(*command, **settings):
        # TSan cannot place its shadow memory under the wider address randomisation of new kernels.
        logs = {f"{tool}SAN_OPTIONS": f"log_path={tmp_path}/log" for tool in ("A", "UB", "T")}
        settings = {"OFFBLAS_CPU_BLAS": NETLIB, **logs, **settings}
        outcome = run("setarch", "-R", *command, preload=False, check=False, **settings)
        assert [path.read_text() for path in tmp_path.glob("log.*")] == []  # the server's too
        assert outcome.status == 0, outcome.stdout
        assert outcome.stderr == ""
        return outcome.report

    selftest = [tmp_path / "offblas", "selftest", "--count"]
    assert clean(*selftest, 400, "--largest", 60)["gpu_calls"] > 300
    assert clean(*selftest, 15, "--largest", 700, OFFBLAS_DEVICE_MEMORY="2M")["gpu_calls"] > 10
    assert clean(*selftest, 400, "--largest", 80, "--anywhere", mode=None)["cpu_calls"] > 0
    assert (
        clean(*selftest, 200, "--largest", 60, "--anywhere", FAKE_GPU_FAIL_FROM=900)["cpu_calls"]
        > 0
    )
    assert clean(life, "threads", "libm.so.6", OFFBLAS_DEVICES="0,0")["gpu_calls"] == 384
    assert clean(life, "threads", "libm.so.6", mode=None)["cpu_calls"] > 0
    assert clean(solvers, OFFBLAS_CPU_BLAS=None, OPENBLAS_NUM_THREADS=1)["gpu_calls"] == 12
