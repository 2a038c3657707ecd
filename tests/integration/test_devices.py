"""Back ends, kernels, several GPUs and MPI."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import (
    BUILD,
    DEBIAN,
    LIBRARY,
    REAL_GPU,
    ROOT,
    TESTS,
    check_rows,
    compile_to,
    fake_only,
    needs_mount_namespaces,
    offblas,
    python,
    real_only,
    run,
)

ROCM = BUILD / "rocm/usr/include"
LARGE = {"m": 96, "n": 400000, "k": 96, "beta": 1}
SOLVE = """
import numpy as np
a = np.random.default_rng(1).random((90, 90))
assert np.allclose(np.linalg.solve(a, a[:, 5]), np.eye(90)[5])"""
SMALL = [{"routine": "dgemm", "n": 50}, {"routine": "dtrsm", "n": 150}]


@fake_only
@pytest.mark.parametrize("count", [2, 8])
def test_a_large_call_is_spread_over_devices(count):
    options = {"FAKE_GPU_DEVICES": count, "OFFBLAS_DEVICES": "all"}
    figures = check_rows([{"routine": "dgemm", **LARGE}], **options).fake
    assert min(figures["launches"][:count]) > 0
    assert figures["most_pinned"] <= 256 * 2**20


def test_one_device_named_twice_serves_every_kind_of_routine():
    rows = [
        {"routine": "dtrsm", "m": 200, "n": 50000},
        {"routine": "dtrmm", "side": "R", "m": 300000, "n": 30},
        {"routine": "dsyrk", "n": 4500, "k": 20, "beta": 1},
        {"routine": "dgemm_batch_strided", "n": 30, "batch": 7000},
    ]
    assert check_rows(rows, OFFBLAS_DEVICES="0,0").report["gpu"].count("cuda:0") == 2


@fake_only
def test_only_the_named_devices_are_used():
    options = {"FAKE_GPU_DEVICES": 4, "OFFBLAS_DEVICES": " 1, 3, 9"}
    outcome = check_rows([{"routine": "sgemm", **LARGE}], **options)
    assert [count > 0 for count in outcome.fake["launches"][:4]] == [False, True, False, True]
    assert "names device 9" in outcome.report["gpu_problem"]


@fake_only
@pytest.mark.parametrize(
    "ranks",
    [
        {"OMPI_COMM_WORLD_LOCAL_RANK": 5, "OMPI_COMM_WORLD_LOCAL_SIZE": 8},
        {"MPI_LOCALRANKID": 5, "MPI_LOCALNRANKS": 8},
        {"MV2_COMM_WORLD_LOCAL_RANK": 5, "MV2_COMM_WORLD_LOCAL_SIZE": 8},
        {"PALS_LOCAL_RANKID": 5, "PALS_LOCAL_SIZE": 8},
        {"FLUX_TASK_LOCAL_ID": 5, "FLUX_JOB_SIZE": 16, "FLUX_JOB_NNODES": 2},
        {"SLURM_LOCALID": 5, "SLURM_STEP_TASKS_PER_NODE": "8(x2),3"},
    ],
)
def test_a_rank_takes_its_device_and_its_share(ranks):
    memory = 32 * 2**20
    options = {"FAKE_GPU_DEVICES": 4, "FAKE_GPU_MEMORY": memory, **ranks}
    outcome = check_rows([{"routine": "dgemm", "n": 1200}], **options)
    assert outcome.report["gpu"].startswith("cuda:1 ")
    assert outcome.fake["most_device"] <= memory / 4
    threads = re.search(r"(\d+) threads", offblas("info", **options).stdout)[1]
    assert int(threads) <= max(1, os.cpu_count() // 8)


@fake_only
def test_a_rank_that_was_given_its_own_device_has_all_of_it():
    ranks = {"SLURM_LOCALID": 5, "SLURM_STEP_TASKS_PER_NODE": 8, "ROCR_VISIBLE_DEVICES": 5}
    outcome = check_rows([{"routine": "dgemm", "n": 1200}], FAKE_GPU_MEMORY=2**25, **ranks)
    assert 2**23 < outcome.fake["most_device"] <= 2**24


@fake_only
def test_a_device_in_exclusive_mode_is_used_only_when_it_is_named():
    report = check_rows(SMALL, "--anywhere", FAKE_GPU_EXCLUSIVE=1).report
    assert (report["gpu_calls"], "exclusive" in report["gpu_problem"]) == (0, True)
    check_rows(SMALL, FAKE_GPU_EXCLUSIVE=1, OFFBLAS_DEVICES=0)


def test_scalapack_with_four_ranks(tmp_path):
    tester = DEBIAN / "scalapack/openmpi-tests/xdlu"
    shutil.copy(TESTS / "clients/LU.dat", tmp_path)
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
    command += ["-n", 4, "-x", f"LD_PRELOAD={LIBRARY}", tester]
    options = {"OFFBLAS_REPORT": tmp_path / "%p.json", "LD_LIBRARY_PATH": DEBIAN}
    outcome = run(*command, preload=False, cwd=tmp_path, OPENBLAS_NUM_THREADS=1, **options)
    assert re.search(r" 4 tests completed and passed residual checks", outcome.stdout)
    reports = [json.loads(path.read_text()) for path in tmp_path.glob("*.json")]
    assert [report["routines"]["dgemm"]["gpu_calls"] > 0 for report in reports] == [True] * 4


@fake_only
def test_backend_chooses_where_both_vendors_are_present():
    both = {"LD_LIBRARY_PATH": BUILD / "tests/hip"}
    assert check_rows(SMALL, **both).report["gpu"].startswith("cuda:0")
    assert check_rows(SMALL, OFFBLAS_BACKEND="HIP", **both).report["gpu"].startswith("hip:0")
    assert check_rows(SMALL, gpu="hip").report["gpu_problem"] == ""


@fake_only
def test_a_card_that_rocblas_lacks_gets_the_built_in_kernels():
    report = check_rows(SMALL, gpu="hip", FAKE_GPU_GFX="gfx1103").report
    assert report["gpu"].endswith("built-in kernels")
    assert "no kernels for gfx1103" in report["gpu_problem"]
    unknown = check_rows(SMALL, "--anywhere", gpu="hip", FAKE_GPU_GFX="gfx803").report
    assert unknown["cpu_reasons"] == {"no GPU": 2}


@fake_only
def test_only_an_index_of_kernels_makes_rocblas_safe(tmp_path):
    def engine(file):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        (folder / file).parent.mkdir(parents=True)
        (folder / file).touch()
        report = check_rows(SMALL, gpu="hip", ROCBLAS_TENSILE_LIBPATH=folder).report
        return report["gpu"].split("with ")[1]

    assert engine("TensileLibrary_Type_DD_fallback_gfx90a.hsaco") == "built-in kernels"
    for file in "TensileLibrary_gfx90a.dat", "gfx90a-xnack-/TensileLibrary_lazy_gfx90a.dat":
        assert engine(file) == "rocBLAS"


@fake_only
def test_rocm_is_found_in_pips_packages(tmp_path):
    folder = tmp_path / "lib/python3.12/site-packages/_rocm_sdk_core/lib"
    folder.mkdir(parents=True)
    (folder / "libamdhip64.so.7").symlink_to(BUILD / "tests/libfake.so")
    assert check_rows(SMALL, gpu=None, VIRTUAL_ENV=tmp_path).report["gpu"].startswith("hip:0")


def run_with_mounts(mounts, **options):
    """The oracle, in a namespace of its own."""
    needs_mount_namespaces()
    script = f"{mounts} && exec {BUILD}/offblas selftest --workload /dev/stdin"
    rows = "routine,n\ndgemm,1800\n"
    return run("unshare", "-rm", "sh", "-c", script, stdin=rows, preload=False, **options)


@fake_only
def test_the_newest_rocm_core_is_found(tmp_path):
    (tmp_path / "core-7.2").mkdir()
    (tmp_path / "core-7.2/lib").symlink_to(BUILD / "tests/hip")
    (tmp_path / "core-7.1/lib").mkdir(parents=True)
    compile_to(tmp_path / "core-7.1/lib/libamdhip64.so.7", "gcc", "-shared", "-xc", os.devnull)
    (tmp_path / "opt").mkdir()
    (tmp_path / "opt/rocm").symlink_to(tmp_path)
    outcome = run_with_mounts(f"mount --bind {tmp_path}/opt /opt", gpu=None)
    assert outcome.report["gpu"].startswith("hip:0")


@fake_only
@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_an_integrated_gpu_takes_a_quarter_of_the_hosts_free_memory(tmp_path, vendor):
    """The file does not change, so what the GPU has taken seems to be free still."""
    (tmp_path / "meminfo").write_text("MemAvailable: 131072 kB\n")
    mounts = f"mount --bind {tmp_path}/meminfo /proc/meminfo"
    taken = [
        run_with_mounts(mounts, gpu=vendor, FAKE_GPU_INTEGRATED=integrated).fake["most_device"]
        for integrated in (1, 0)
    ]
    assert 0 < taken[0] <= 2**25 < taken[1]


@fake_only
def test_a_card_before_turing_gets_the_libraries_of_cuda_12(tmp_path):
    report = check_rows(SMALL, FAKE_GPU_CAPABILITY=70).report
    assert report["gpu"].endswith("built-in kernels")
    for name in "libcuda.so.1", "libcublas.so.12", "libcusolver.so.11":
        (tmp_path / name).symlink_to(BUILD / "tests/libfake.so")
    outcome = python(SOLVE, FAKE_GPU_CAPABILITY=70, LD_LIBRARY_PATH=tmp_path)
    assert (outcome.offloaded("dgesv"), outcome.report["gpu_problem"]) == (1, "")


@fake_only
def test_rocms_libraries_are_loaded_before_hip_starts(tmp_path):
    (tmp_path / "a.c").write_text(
        "void fake_register_code(void);\n"
        "[[gnu::constructor]] void load(void) { fake_register_code(); }"
    )
    fake = BUILD / "tests/libfake.so"
    for name in "librocblas.so.5", "librocsolver.so.0":
        compile_to(tmp_path / name, "gcc", "-shared", "-fPIC", "a.c", fake)
    (tmp_path / "libamdhip64.so.7").symlink_to(fake)
    kernels = BUILD / "tests/hip/rocblas/library"
    outcome = python(SOLVE, gpu=None, LD_LIBRARY_PATH=tmp_path, ROCBLAS_TENSILE_LIBPATH=kernels)
    assert outcome.offloaded("dgesv") == 1


@fake_only
def test_a_solver_that_silently_does_nothing_is_found_out():
    outcome = python(SOLVE, gpu="hip", FAKE_GPU_NO_CODE=1)
    assert (outcome.offloaded("dgesv"), outcome.fake["solver_calls"] > 0) == (0, True)


@fake_only
def test_rocsolvers_workspace_is_under_the_cap_and_is_given_back():
    script = (
        SOLVE
        + """
import harness
assert harness.eventually(lambda: not harness.fake_gpu().used[0])"""
    )
    outcome = python(script, gpu="hip", OFFBLAS_DEVICE_MEMORY="4M")
    assert (outcome.offloaded("dgesv"), outcome.fake["most_device"] <= 2**22) == (1, True)


@fake_only
def test_no_amd_kernel_spills_registers():
    """The metadata is MessagePack, in which a zero is one zero byte."""
    objects = list((BUILD / "generated/kernels").glob("kernels_gfx*"))
    assert len(objects) > 100
    for path in objects:
        counts = re.findall(rb"\.vgpr_spill_count(.)", path.read_bytes(), re.DOTALL)
        assert set(counts) == {b"\0"}, path.name


@fake_only
def test_kernels_can_be_forced_either_way():
    rows = [*SMALL, {"routine": "strmm_batch", "n": 9, "batch": 20}]
    assert check_rows(rows, OFFBLAS_KERNELS="vendor").fake["builtin_launches"] == 0
    assert check_rows(rows).fake["builtin_launches"] == 1
    figures = check_rows(rows, OFFBLAS_KERNELS="builtin").fake
    assert figures["builtin_launches"] == figures["launches"][0]


@real_only
def test_built_in_kernels_load_no_cublas():
    script = """
import numpy as np
assert (np.ones((99, 99)) @ np.ones((99, 99)))[3, 3] == 99
import harness, os
(server,) = harness.servers_in(os.environ['XDG_RUNTIME_DIR'])
assert 'cublas' not in open(f'/proc/{server}/maps').read()"""
    assert python(script, OFFBLAS_KERNELS="builtin").report["gpu_calls"] == 1


@real_only
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_compute_sanitizer_finds_nothing(tool):
    command = f"""compute-sanitizer --tool {tool} --error-exitcode 1 {BUILD}/offblas serve & sleep 1
        {BUILD}/offblas selftest --count 120 --largest 200 && wait $!"""
    outcome = run("sh", "-c", command, preload=False, OFFBLAS_KERNELS="builtin")
    assert "120 of 120 calls passed" in outcome.stdout


@fake_only
def test_amd_code_objects_are_built():
    for target in "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201":
        path = BUILD / f"generated/kernels/kernels_{target}_level3_3"
        listing = subprocess.check_output(["readelf", "-hsW", path], text=True)
        assert all(word in listing for word in ("AMD GPU", "product.kd", "solve.kd"))
        assert path.read_bytes() in LIBRARY.read_bytes()


@fake_only
@pytest.mark.parametrize(
    ("vendor", "headers"),
    [("cuda", "/usr/local/cuda/include"), ("hip", "/usr/include"), ("hip", ROCM), ("rocm", ROCM)],
    ids=["CUDA", "this machine's HIP", "HIP 6", "rocBLAS and rocSOLVER"],
)
def test_our_declarations_agree_with_the_vendors_headers(vendor, headers):
    if not Path(headers).is_dir():
        pytest.skip(f"there are no headers in {headers}")
    command = ["g++", "-std=c++23", "-fsyntax-only", f"-I{ROOT}", f"-I{headers}"]
    subprocess.run([*command, TESTS / f"abi/{vendor}.cpp"], check=True)


@pytest.mark.skipif(
    REAL_GPU or "TEST_HIP_RUNTIME" not in os.environ, reason="needs a ROCm 6 runtime"
)
def test_the_real_hip_runtime_loads_and_finds_no_device():
    options = {"gpu": None, "ROCM_PATH": os.environ["TEST_HIP_RUNTIME"]}
    outcome = check_rows(SMALL, "--anywhere", **options)
    assert "libamdhip64.so.7 sees no device" in outcome.report["gpu_problem"]
    assert outcome.stderr == ""
