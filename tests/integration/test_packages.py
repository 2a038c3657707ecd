"""Each way of installing, outside the checkout, runs the main job."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
from harness import BUILD, ROOT, TESTS, compile_to, fake_only, run

pytestmark = fake_only
PRODUCTS = TESTS / "clients/products.py"
LEGACY = TESTS / "clients/legacy.f90"
QUICK = {**os.environ, "CMAKE_ARGS": "-DOFFBLAS_AMD_TARGETS=gfx90a -DOFFBLAS_NVIDIA_TARGETS=sm_90"}


def call(*command, **options):
    return subprocess.check_output([str(word) for word in command], text=True, **options)


def check_command(command):
    assert run(command, "run", sys.executable, PRODUCTS, preload=False).offloaded("dgemm") >= 3


def test_cmake_install(tmp_path):
    prefix = tmp_path / "prefix"
    call("cmake", "--install", BUILD, "--prefix", prefix)
    check_command(prefix / "bin/offblas")
    assert (prefix / "share/man/man1/offblas.1").exists()

    search = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = call("pkg-config", "--cflags", "--libs", "offblas", env=search).split()
    example = compile_to(tmp_path / "a", "gfortran", ROOT / "fortran/example.f90", *flags)
    assert run(example, preload=False, LD_LIBRARY_PATH=prefix / "lib").report["gpu_calls"] == 1

    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 4.4)
        project(user Fortran)
        find_package(OffBLAS 0.1 REQUIRED)
        add_executable(user {LEGACY})
        target_link_libraries(user OffBLAS::offblas)"""
    )
    call("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build/user", preload=False).report["gpu_calls"] == 3


def test_deb(tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("offblas_*.deb")
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    force = "--force-depends,not-root,script-chrootless,bad-path"
    call("dpkg", f"--root={root}", f"--log={tmp_path}/log", force, "--install", package)
    check_command(root / "usr/bin/offblas")


@pytest.fixture
def checkout(tmp_path):
    """A repository of the working tree as it is now."""
    copy = tmp_path / "checkout"
    for name in call("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in ["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]:
        call("git", *words, cwd=copy)
    return copy


def install(folder, requirement):
    """Makes an environment that borrows this one's NumPy and SciPy. Returns its bin folder."""
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    call(*pip, "install", "-q", requirement, env=QUICK)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(str(Path(numpy.__file__).parent.parent))
    return folder / "bin"


def test_wheel(tmp_path, checkout):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    call(checkout / "tools/wheel", tmp_path, env=QUICK | {"PATH": path})
    shutil.rmtree(checkout)
    programs = install(tmp_path / "venv", next(tmp_path.glob("offblas-*-py3-none-manylinux*.whl")))
    check_command(programs / "offblas")
    for imports in "offblas, numpy, scipy.linalg", "numpy, offblas", "numpy, scipy.linalg, offblas":
        script = f"""import {imports}, runpy, threadpoolctl
runpy.run_path('{PRODUCTS}')
print(offblas.report()['routines']['dgemm']['gpu_calls'], len(threadpoolctl.threadpool_info()))"""
        for preload in False, True:
            outcome = run(programs / "python", "-c", script, preload=preload, OFFBLAS_REPORT=None)
            assert (outcome.stdout, outcome.stderr) == ("3 2\n", "")

    script = """import numpy as np, offblas
a = np.ones((300, 300))
with offblas.keep(a):
    assert not a.flags.writeable and (a @ a[0] == 300).all() and (a @ a[1] == 300).all()
a[5, 5] = 2
assert (a @ a[0])[5] == 301 and offblas.report()['reused_bytes'] == a.nbytes
for wrong, error in (a[:, ::2], ValueError), ([1.0], TypeError):
    np.testing.assert_raises(error, offblas.keep(wrong).__enter__)"""
    run(programs / "python", "-c", script, preload=False)

    script = """import concurrent.futures, multiprocessing, numpy as np, offblas, joblib
a, in_worker = np.ones((9, 9)), "__import__('numpy').ones((9, 9)).dot([[1.0] * 9] * 9).any() and "
in_worker += "__import__('sys').modules['offblas'].report()['gpu_calls']"
offblas.reset()
with offblas.mode(" CPU"):
    a @ a
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:
        assert pool.submit(eval, in_worker).result() == 0
a @ a
assert min(joblib.Parallel(2)(joblib.delayed(eval)(in_worker) for _ in 'ab')) > 0
assert (offblas.report()['gpu_calls'], offblas.report()['cpu_calls']) == (1, 1)
assert 'went to BLAS and LAPACK' in repr(offblas.report()).splitlines()[1]
np.testing.assert_raises_regex(ValueError, 'fast', offblas.mode('fast').__enter__)"""
    run(programs / "python", "-c", script, preload=False)

    # The libraries of the cuda extra are found where pip puts them.
    (packages,) = programs.parent.glob("lib/python*/site-packages")
    for folder in packages / "nvidia/cublas/lib", tmp_path / "driver":
        folder.mkdir(parents=True)
    (packages / "nvidia/cublas/lib/libcublas.so.12").symlink_to(BUILD / "tests/libfake.so")
    (tmp_path / "driver/libcuda.so.1").symlink_to(BUILD / "tests/libfake.so")
    found = run(
        programs / "offblas", "info", gpu=None, preload=False, LD_LIBRARY_PATH=tmp_path / "driver"
    )
    assert "with cuBLAS" in found.stdout


def test_git_url(tmp_path, checkout):
    check_command(install(tmp_path / "venv", f"git+file://{checkout}") / "offblas")


def test_a_build_without_a_gpu_compiler_says_so_and_works(tmp_path):
    configure = [
        "cmake",
        "-S",
        ROOT,
        "-B",
        tmp_path,
        "-DOFFBLAS_CLANG=",
        "-DCMAKE_BUILD_TYPE=Debug",
    ]
    assert "kernels are left out" in " ".join(call(*configure, stderr=subprocess.STDOUT).split())
    call("cmake", "--build", tmp_path, "--parallel", 2, "--target", "command")
    outcome = run(tmp_path / "offblas", "selftest", "--count", 300, "--largest", 50, preload=False)
    assert outcome.fake["builtin_launches"] == 0 < outcome.report["gpu_calls"]
