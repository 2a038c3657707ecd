"""Every way of changing a matrix that has stayed on the GPU, each followed by a product that must
be right. Usage: reuse.py SCENARIO, or reuse.py random_mix SEED STEPS"""

import contextlib
import ctypes
import json
import mmap
import os
import sys
import tempfile
import threading

import numpy as np
import scipy.linalg as sl

N, PAGE = 260, mmap.PAGESIZE
BYTES = 8 * N * N
SPAN = (BYTES // PAGE + 2) * PAGE
MADV_FREE, MADV_PAGEOUT, MAP_FIXED, MREMAP_MAYMOVE, MREMAP_FIXED = 8, 21, 16, 1, 2
PRIVATE = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
libc, random = ctypes.CDLL(None, use_errno=True), np.random.default_rng(1)


def call(name, *arguments):
    function = getattr(libc, name)
    function.restype = ctypes.c_long
    return function(*(ctypes.c_long(x) if isinstance(x, int) else x for x in arguments))


def report():
    text = ctypes.create_string_buffer(1 << 18)
    call("offblas_report", text, len(text))
    return json.loads(text.value)


def matrix_at(address):
    return np.frombuffer((ctypes.c_char * BYTES).from_address(address)).reshape(N, N)


def mapped(flags=PRIVATE, file=-1, at=0):
    """A matrix that begins and ends in the middle of a page, and its mapping's address."""
    base = call("mmap", at, SPAN, mmap.PROT_READ | mmap.PROT_WRITE, flags, file, 0)
    a = matrix_at(base + 64)
    a[:] = random.random(a.shape)
    return a, base


def multiply(a):
    """Returns whether a copy on the GPU was used."""
    before, x = report(), random.random(a.shape[1])
    np.testing.assert_allclose(a @ x, np.einsum("ij,j", a, x), 1e-12)
    after = report()
    assert after["gpu_calls"] == before["gpu_calls"] + 1
    return after["reused_bytes"] > before["reused_bytes"]


def kept(a):
    assert any(multiply(a) for _ in range(200)), report()["reuse_problem"]
    return a


def never_kept(a, problem):
    assert not any(multiply(a) for _ in range(6))
    assert problem in report()["reuse_problem"]


@contextlib.contextmanager
def change():
    a, base = mapped()
    yield kept(a), base
    assert not multiply(a)
    assert "did not see" not in report()["reuse_problem"]


def one_element():
    for index in 0, PAGE // 8, N * N // 2 + 1, N * N - PAGE // 8, N * N - 1:
        with change() as (a, _):
            a.flat[index] += 1


def neighbours_in_the_first_and_last_page():
    a, base = mapped()
    kept(a)
    for address in base + 63, base + 64 + BYTES:
        ctypes.memset(address, 1, 1)
        assert multiply(a)


def read():
    with change() as (a, _), tempfile.TemporaryFile(buffering=0) as file:
        file.write(np.float64(7).tobytes())
        os.preadv(file.fileno(), [a[100, 5:6]], 0)


def another_thread():
    with change() as (a, _):
        thread = threading.Thread(target=a[100, 5:6].fill, args=[7])
        thread.start()
        thread.join()


def discarded_pages():
    for advice in [mmap.MADV_DONTNEED], [MADV_FREE, MADV_PAGEOUT]:
        a, base = mapped()
        kept(a)
        assert not any(call("madvise", base + 8 * PAGE, 32 * PAGE, each) for each in advice)
        assert multiply(a) == a.all()  # the kernel is free to leave the second kind alone


def mapped_again():
    with change() as (_, base):
        call("munmap", base, SPAN)
        mapped(PRIVATE | MAP_FIXED, at=base)


def moved_over_another():
    """The moved matrix brings its marks along, and its mapping is then watched again."""
    (a, base), (b, other) = mapped(), mapped()
    kept(a), kept(b)
    assert call("mremap", other, SPAN, SPAN, MREMAP_MAYMOVE | MREMAP_FIXED, base) == base
    multiply(a[:-1])
    kept(a[1:])
    assert not multiply(a)


def resized():
    a, base = mapped()
    kept(a)
    base = call("mremap", base, SPAN, 40 * SPAN, MREMAP_MAYMOVE)
    assert base != -1
    multiply(matrix_at(base + 64))
    address = call("malloc", BYTES)
    for size in BYTES + 9 * PAGE, 20 * BYTES, BYTES:
        matrix_at(address)[:] = random.random((N, N))
        kept(matrix_at(address))
        address = call("realloc", address, size)
        matrix_at(address)[N // 2, 3] += 1
        assert not multiply(matrix_at(address))


def partly_unmapped():
    a, base = mapped()
    kept(a)
    call("munmap", base + SPAN // PAGE // 2 * PAGE, SPAN // 2)
    multiply(a[: N // 2 - 8])
    multiply(a[: N // 2 - 8])


def forked():
    a = kept(mapped()[0])
    if not (child := os.fork()):
        a[100, 5] += 1
        assert not multiply(a)
        kept(a)[101, 5] += 1
        os._exit(multiply(a))
    assert os.waitpid(child, 0)[1] == 0
    assert multiply(a)
    a[100, 6] += 1
    assert not multiply(a)


def closed_descriptors():
    with change() as (a, _):
        os.closerange(3, 200)
        others = [os.open("/dev/null", os.O_RDONLY) for _ in range(20)]
        a[100, 5] += 1
    kept(a)
    assert all(os.fstat(other) for other in others)


def shared_and_file_mappings():
    for kind in mmap.MAP_SHARED, mmap.MAP_PRIVATE:
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(random.random(SPAN // 8).tobytes())
            a = matrix_at(call("mmap", 0, SPAN, mmap.PROT_READ, kind, file.fileno(), 0))
            never_kept(a, "private anonymous")
            os.pwrite(file.fileno(), np.float64(7).tobytes(), 8 * (100 * N + 5))
            assert (a[100, 5], multiply(a)) == (7, False)
    never_kept(mapped(mmap.MAP_SHARED | mmap.MAP_ANONYMOUS)[0], "private anonymous")


def registered_with_io_uring():
    a, base = mapped()
    setup, register, buffers = 425, 427, 0
    ring = call("syscall", setup, 1, ctypes.create_string_buffer(120))
    if ring >= 0:  # else the kernel refuses io_uring
        assert not call("syscall", register, ring, buffers, (ctypes.c_long * 2)(base, SPAN), 1)
        never_kept(a, "the program has")
    assert not call("mlock", base, PAGE)
    never_kept(mapped()[0], "pinned or locked")


def open_device():
    with open("/dev/full", "rb"):
        never_kept(mapped()[0], "device")
    kept(mapped()[0])


def blocks_and_transposes():
    a = kept(random.random((400, 330)))
    assert all(multiply(part) for part in (a.T, a[7:390, 9:301], a[7:390, 9:301].T))
    b, before = random.random((330, 9)), report()["reused_bytes"]
    np.testing.assert_allclose(a[3:] @ b, np.einsum("ij,jk", a[3:], b))
    np.testing.assert_allclose(a.T @ a, np.einsum("ji,jk", a, a))
    assert report()["reused_bytes"] == before + a[3:].nbytes + a.nbytes


def factors():
    """LAPACK leaves the copy as it is, and two triangles share their pages."""
    a = random.random((N, N)) + N * np.eye(N)
    (lu, pivots), b = sl.lu_factor(a), random.random(N)
    for _ in range(5):
        y = sl.blas.dtrsv(lu, b, lower=1, diag=1)
        np.testing.assert_allclose(np.einsum("ij,j", a, sl.blas.dtrsv(lu, y)), b)
    for _ in range(5):
        np.testing.assert_allclose(np.einsum("ij,j", a, sl.lu_solve((lu, pivots), b)), b)
    routines = report()["routines"]
    assert routines["dtrsv"]["reused_bytes"] == 2 * (BYTES + 8 * N)
    assert routines["dgetrs"]["reused_bytes"] == 2 * BYTES


def not_finite():
    a = mapped()[0]
    a[100, 5] = np.inf
    for _ in range(5):
        assert list(np.flatnonzero(np.isinf(a @ np.ones(N)))) == [100]
    a[100, 5] = 1e300
    kept(a)
    with np.errstate(over="raise"), np.testing.assert_raises(FloatingPointError):
        a @ np.full(N, 1e300)


def promised():
    a, base = mapped(mmap.MAP_SHARED | mmap.MAP_ANONYMOUS)
    for _ in range(2):
        assert call("offblas_keep", base, SPAN) & 0xFF == 0
        assert [multiply(a) for _ in range(4)] == [False, True, True, True]
        assert call("offblas_release", base) & 0xFF == 0
        a[100, 5] += 1
        assert not multiply(a)
    assert call("offblas_release", base) & 0xFF == 102


def broken_promise():
    """To the library this is a write that the kernel did not see."""
    (a, base), (b, other) = mapped(), mapped()
    call("offblas_keep", base, SPAN), call("offblas_keep", other, SPAN)
    kept(a), kept(b)
    a += 1
    assert not multiply(a)
    never_kept(b, "changed between")


def random_step(matrices):
    index = random.integers(len(matrices))
    a, action = matrices[index], random.choice(list("mmmmmmmmmmmbgtwef"))
    if action == "m":
        return multiply(a.T if random.random() < 0.3 else a)
    if action == "b":
        return multiply(a[random.integers(9) :, random.integers(9) :])
    if action == "g":
        b = random.random((a.shape[1], 3))
        np.testing.assert_allclose(a @ b, np.einsum("ij,jk", a, b))
    elif action == "t":
        x, square = random.random(min(a.shape)), a[: min(a.shape), : min(a.shape)]
        expected = np.einsum("ij,j", np.triu(square.T), x)
        np.testing.assert_allclose(sl.blas.dtrmv(square.T, x), expected)
    elif action in "we" and random.random() < 0.5:
        a.flat[random.choice([0, -1, random.integers(a.size)]) if action == "e" else ...] += 1
    elif action == "f" and random.random() < 0.5:
        matrices[index] = None
        del a
        matrices[index] = random.random(random.choice([200, 220], 2))
    elif action == "f":
        if not (child := os.fork()):
            a[5, 5] += 1
            os._exit(multiply(a))
        assert os.waitpid(child, 0)[1] == 0
    return False


def random_mix(seed, steps):
    global random
    random = np.random.default_rng(int(seed))
    matrices = [random.random((200, 220)) for _ in range(3)]
    assert sum(random_step(matrices) for _ in range(int(steps))) > int(steps) / 20


if __name__ == "__main__":
    call("offblas_keep_figures")
    globals()[sys.argv[1]](*sys.argv[2:])
