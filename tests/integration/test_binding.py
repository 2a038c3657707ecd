"""A call reaches the very function that it would have reached without us, and we see it."""

import os
import subprocess

import pytest
from harness import LIBRARY, LINK, NETLIB, TESTS, compile_to, python, run

LAZY, NOW, GLOBAL = os.RTLD_LAZY, os.RTLD_NOW, os.RTLD_GLOBAL
USERS = {
    "lazy": ["-O0", "-Wl,-z,lazy"],
    "now": ["-O0", "-Wl,-z,now"],
    "noplt": ["-O0", "-fno-plt"],
    "pointer": ["-DPOINTER"],
    "copied": ["-DCOPIED"],
    "exported": ["-DEXPORTED"],
    "tailnow": ["-O2", "-Wl,-z,now"],
    "taillazy": ["-O2", "-Wl,-z,lazy"],
}


def both(user):
    opens = f"open {user}32 {LAZY} open {user}64 {LAZY}"
    return f"{opens} use {user}32 32 use {user}64 64 use {user}32 32"


# Each call names the width of the provider that the loader chooses.
SCENARIOS = {
    **{user: both(user) for user in USERS},
    "global early": f"open p64 {LAZY | GLOBAL} open now32 {NOW} use now32 64",
    "global late, eager": f"open now32 {NOW} open p64 {LAZY | GLOBAL} use now32 32",
    "global late, lazy": f"open lazy32 {LAZY} open p64 {LAZY | GLOBAL} use lazy32 64",
    "promotion": f"open p64 {LAZY} open lazy32 {LAZY} open p64 {LAZY | GLOBAL} use lazy32 64",
    "underlinked": f"open p32 {LAZY} open bare {LAZY} open p64 {LAZY | GLOBAL} use bare 64",
    "root's scope": f"open root {NOW} use now32 64",
    "dlclose": f"open now32 {NOW} use now32 32 close now32 0 open now64 {NOW} use now64 64 "
    f"close now64 0 open now32 {NOW} use now32 32",
    "dlsym": f"open p32 {LAZY} open p64 {LAZY} dgemm_ p32 32 dgemm_ p64 64",
    "deepbind": f"open p64 {LAZY | GLOBAL} open now32 {NOW | os.RTLD_DEEPBIND} use now32 32",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binding")
    sources = TESTS / "binding"

    def library(name, *arguments):
        flags = ["-shared", "-fPIC", "-Wl,--no-as-needed", "-L.", f"-Wl,-rpath,{folder}"]
        compile_to(folder / name, "gcc", *flags, f"-Wl,-soname,{name}", *arguments)

    for bits, hash_style in ((32, "gnu"), (64, "sysv")):
        provider = [sources / "provider.c", f"-DBITS={bits}", f"-Wl,--hash-style={hash_style}"]
        library(f"p{bits}", *provider)
        for user, flags in USERS.items():
            library(f"{user}{bits}", sources / "user.c", *flags, f"-l:p{bits}")
    library("bare", sources / "user.c", "-Wl,-z,lazy")
    library("root", "-l:p64", "-l:now32")
    library("linked", sources / "user.c", "-Wl,-z,now", *LINK)
    library("refuse", TESTS / "programs/refuse_mprotect.c")
    driver = [sources / "driver.c", "-L.", f"-Wl,-rpath,{folder}", "-Wl,--no-as-needed"]
    compile_to(folder / "driver", "gcc", *driver)
    compile_to(folder / "driver64", "gcc", *driver, "-l:now64")
    return folder


def expected_widths(words):
    triples = zip(words[::3], words[2::3], strict=True)
    return [bits for verb, bits in triples if verb not in ("open", "close")]


def check_scenario(driver, script):
    words = script.split()
    widths = expected_widths(words)
    assert run(driver, *words, preload=False).stdout.split() == widths
    assert run(driver, *words, mode=None, OFFBLAS_REPORT=None).stdout.split() == widths
    watched = run(driver, *words, mode=None)
    assert (watched.stdout.split(), watched.report["cpu_calls"]) == (widths, len(widths))
    offloaded = run(driver, *words)
    assert offloaded.stdout.split() == ["6"] * len(widths)
    assert offloaded.offloaded("dgemm") == len(widths)


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.arm
def test_scenario(folder, name):
    assert len(SCENARIOS) == 17
    check_scenario(folder / "driver", SCENARIOS[name])


@pytest.mark.arm
def test_provider_that_the_program_links(folder):
    check_scenario(folder / "driver64", f"use now64 64 open lazy32 {LAZY} use lazy32 64")


def test_reloading_a_provider_never_runs_out_of_thunks(folder):
    words = f"open now32 {NOW} use now32 32 close now32 0 ".split() * 600
    assert run(folder / "driver", *words, mode=None).report["cpu_calls"] == 600


@pytest.mark.arm
def test_refused_mprotect_leaves_a_linked_program_as_it_was(folder):
    preload = f"{folder}/refuse {LIBRARY}"
    assert run(folder / "driver64", "use", "now64", 64, LD_PRELOAD=preload).stdout == "64\n"


@pytest.mark.parametrize("preload", [False, True])
@pytest.mark.arm
def test_library_linked_against_us_gets_the_systems_blas(folder, preload):
    words = f"open linked {NOW} use linked 32".split()
    outcome = run(folder / "driver", *words, mode=None, preload=preload)
    assert (outcome.stdout, outcome.report["cpu_calls"]) == ("6\n", 1)


@pytest.mark.arm
def test_cpu_blas_names_the_library_and_its_width(folder):
    words = f"open linked {NOW} use linked 64".split()
    assert (
        run(folder / "driver", *words, mode=None, OFFBLAS_CPU_BLAS=folder / "p64").stdout == "64\n"
    )


def test_bad_cpu_blas_is_named_and_the_default_applies(folder):
    words = f"open linked {NOW} use linked 32".split()
    outcome = run(folder / "driver", *words, mode=None, OFFBLAS_CPU_BLAS="/no/such.so")
    assert outcome.stdout == "6\n"
    assert outcome.stderr.count("\n") == 1
    assert "OFFBLAS_CPU_BLAS=/no/such.so" in outcome.stderr


def test_preloading_claims_no_blas_that_the_program_lacks():
    script = "import ctypes; print(hasattr(ctypes.CDLL(None), 'dgemm_'))"
    assert python(script).stdout == "False\n"


def test_a_cblas_that_calls_its_fortran_is_counted_once():
    script = f"""
from ctypes import *
x = (c_double * 1)(3)
c = (c_double * 1)()
CDLL('{NETLIB}').cblas_dgemm(101, 111, 111, 1, 1, 1, c_double(1), x, 1, x, 1, c_double(0), c, 1)
print(c[0])"""
    outcome = python(script, mode=None)
    assert (outcome.stdout, outcome.report["cpu_calls"]) == ("9.0\n", 1)


@pytest.mark.parametrize("mode", ["cpu", "gpu"])
def test_every_spelling_is_exported_and_computes(mode):
    script = f"""
from ctypes import *
library = CDLL('{LIBRARY}')
fortran = 'dgemm_ dgemm DGEMM scipy_dgemm_ dgemm_64_ dgemm_64 scipy_dgemm_64_'
cblas = 'cblas_dgemm scipy_cblas_dgemm cblas_dgemm64_ cblas_dgemm_64 scipy_cblas_dgemm64_'
for name in (fortran + ' ' + cblas).split():
    one = c_uint64(1 if '64' in name else 0xbad0000000000001)
    sizes = [one] * 3
    a, c = byref(c_double(3)), c_double(1)
    arguments = [*sizes, c_double(2), a, one, a, one, c_double(1), byref(c), one]
    if 'cblas' in name:
        arguments = [102, 111, 111, *arguments]
    else:
        by_value = (c_uint64, c_double)
        arguments = [b'n', b't', *(byref(x) if isinstance(x, by_value) else x for x in arguments)]
    getattr(library, name)(*arguments)
    assert c.value == 19, name"""
    assert python(script, mode=mode, preload=False).report[f"{mode}_calls"] == 12


@pytest.mark.arm
def test_library_needs_only_libc_and_defines_no_xerbla():
    listing = subprocess.check_output(["readelf", "-dW", "--dyn-syms", LIBRARY], text=True)
    needed = {line.split("[")[1][:-1] for line in listing.splitlines() if "(NEEDED)" in line}
    assert needed <= {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"}
    assert "xerbla" not in listing
