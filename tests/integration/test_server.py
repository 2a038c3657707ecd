"""The server's life, and what it does about clients that die, stop or misbehave."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import (
    BUILD,
    COMMAND,
    LIBRARY,
    REAL_GPU,
    environment,
    eventually,
    fake_only,
    offblas,
    python,
    read_fake,
    servers_in,
)

# Multiplies once for each line of its input, or without end if the line says so.
CLIENT = """
import ctypes, sys, numpy as np
a = np.ones((300, 300))
for line in sys.stdin:
    while (a @ a == 300).all():
        print(ctypes.CDLL(None).offblas_gpu_calls(), flush=True)
        if 'loop' not in line:
            break"""


class Machine:
    """Commands that share a server. They all see any GPU libraries of Python's environment."""

    def __init__(self, folder):
        self.folder, self.children = folder, []

    def start(self, *command, **settings):
        variables = environment(
            self.folder,
            **{
                "VIRTUAL_ENV": sys.prefix,
                "OFFBLAS_LINGER": None,
                "OFFBLAS_REPORT": None,
                **settings,
            },
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.children.append(
            subprocess.Popen([*map(str, command)], env=variables, text=True, **pipes)
        )
        return self.children[-1]

    def run(self, *command, stdin="", **settings):
        """Reading to the end also shows that no server has kept the pipe."""
        return self.start(*command, **settings).communicate(stdin, timeout=120)[0]

    def offblas(self, *arguments, **settings):
        return self.run(COMMAND, *arguments, preload=False, **settings)

    def client(self, **settings):
        return self.start(sys.executable, "-c", CLIENT, **settings)

    def multiply_once(self, **settings):
        return self.run(sys.executable, "-c", CLIENT, stdin="\n", **settings)

    def servers(self):
        return servers_in(self.folder)


def ask(client, line=""):
    print(line, file=client.stdin, flush=True)
    return int(client.stdout.readline())


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path)
    yield made
    for child in made.children:
        with child:
            child.kill()
    made.offblas("stop")
    assert eventually(lambda: not made.servers())
    read_fake(tmp_path)


def test_one_server_serves_one_program_after_another_until_it_is_stopped(machine):
    assert machine.offblas("stop") == "No server was running.\n"
    assert machine.multiply_once() == "1\n"
    (server,) = machine.servers()
    client = machine.client()
    assert (ask(client), machine.servers()) == (1, [server])
    info = machine.offblas("info", OFFBLAS_CPU_BLAS="libblas.so.3")
    assert f"Server: process {server}," in info
    assert f"Client: {Path(sys.executable).name}, process {client.pid}, idle" in info
    assert machine.offblas("stop") == "Stopped 1 server.\n"
    assert eventually(lambda: not machine.servers())
    assert ask(client) == 2


def test_the_server_takes_nothing_of_the_program_with_it(machine):
    machine.run("taskset", "1", sys.executable, "-c", CLIENT, stdin="\n")
    (server,) = machine.servers()
    assert (os.getsid(server), os.readlink(f"/proc/{server}/cwd")) == (server, "/")
    assert os.sched_getaffinity(server) >= os.sched_getaffinity(0)
    assert [os.readlink(f"/proc/{server}/fd/{i}") for i in range(3)] == ["/dev/null"] * 3


@pytest.mark.parametrize("linger", ["2", " 2000 MS\r"])
def test_the_server_lingers_and_then_exits(machine, linger):
    began = time.monotonic()
    assert machine.multiply_once(OFFBLAS_LINGER=linger) == "1\n"
    assert eventually(lambda: not machine.servers())
    assert time.monotonic() - began > 2


def test_run_starts_the_server_at_once_and_a_bare_preload_does_not(machine):
    machine.run(sys.executable, "-c", CLIENT.replace("300", "99"), stdin="\n", mode=None)
    machine.offblas("run", "true", mode="cpu")
    assert not machine.servers()
    machine.offblas("run", "true", mode=None)
    assert eventually(machine.servers)


def test_serving_in_the_foreground(machine):
    server = machine.start(COMMAND, "serve", preload=False)
    assert eventually(machine.servers) == [server.pid]
    assert "running already" in machine.offblas("serve")
    assert (machine.multiply_once(), machine.servers()) == ("1\n", [server.pid])
    machine.offblas("stop")
    assert server.wait(30) == 0


def test_programs_that_start_together_share_one_server(machine):
    clients = [machine.client(OPENBLAS_NUM_THREADS=1) for _ in range(8)]
    for client in clients:
        print(file=client.stdin, flush=True)
    assert [client.stdout.readline() for client in clients] == ["1\n"] * 8
    assert eventually(lambda: len(machine.servers()) == 1)


def test_jobs_that_see_other_devices_get_other_servers(machine):
    assert machine.multiply_once() == machine.multiply_once(CUDA_VISIBLE_DEVICES=0) == "1\n"
    assert len(machine.servers()) == 2


@fake_only
def test_each_client_has_its_own_settings(machine):
    reports = [machine.folder / name for name in ("builtin", "second")]
    machine.multiply_once(OFFBLAS_KERNELS="builtin", OFFBLAS_REPORT=reports[0], FAKE_GPU_DEVICES=2)
    machine.multiply_once(OFFBLAS_DEVICES=1, OFFBLAS_REPORT=reports[1], FAKE_GPU_DEVICES=2)
    assert [json.loads(path.read_text())["gpu"] for path in reports] == [
        "cuda:0 Fake GPU 0, with built-in kernels",
        "cuda:1 Fake GPU 1, with cuBLAS",
    ]
    assert len(machine.servers()) == 1


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_client_that_dies_or_stops_loses_its_memory_and_others_carry_on(machine, fate):
    victims, other = [machine.client() for _ in range(3)], machine.client()
    for delay, victim in enumerate(victims):
        ask(victim, "loop")
        time.sleep(0.013 * delay)
        victim.send_signal(fate)
        assert ask(other) == delay + 1
    assert REAL_GPU or eventually(lambda: not read_fake(machine.folder).used[0])
    for victim in victims * (fate == signal.SIGSTOP):
        victim.send_signal(signal.SIGCONT)
        counts = [int(victim.stdout.readline()) for _ in range(50)]
        assert counts[-1] > counts[-2]
        victim.kill()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGABRT, signal.SIGSTOP])
def test_a_client_outlives_its_server(machine, fate):
    client = machine.client()
    ask(client, "loop")
    (first,) = machine.servers()
    os.kill(first, fate)
    assert eventually(lambda: client.stdout.readline() and machine.servers() not in ([], [first]))
    count = int(client.stdout.readline())
    assert eventually(lambda: int(client.stdout.readline()) > count + 20)


def test_idle_channels_give_up_their_pinned_memory_without_spoiling_a_call(machine):
    script = """
import ctypes, sys, time, numpy as np
a = np.ones((1500, 1500))
for pause in 0, float(sys.argv[1]), float(sys.argv[1]):
    time.sleep(pause)
    assert (a @ a.copy() == 1500).all()
print(ctypes.CDLL(None).offblas_gpu_calls())"""
    clients = [machine.start(sys.executable, "-c", script, 1 + i / 20) for i in range(8)]
    assert [client.stdout.read() for client in clients] == ["3\n"] * 8
    assert REAL_GPU or read_fake(machine.folder).most_pinned > 256 << 20


def test_without_a_server_calls_stay_on_the_cpu(tmp_path):
    copy = tmp_path / "liboffblas.so.0"
    copy.write_bytes((BUILD / copy.name).read_bytes())
    outcome = python(f"import os; os.unlink('{copy}')" + CLIENT, stdin="\n" * 5, LD_PRELOAD=copy)
    assert (outcome.stdout, outcome.stderr) == ("0\n" * 5, "")
    assert "server" in outcome.report["gpu_problem"]


def socket_of(server):
    inodes = {os.readlink(f"/proc/{server}/fd/3")[8:-1]}
    with open("/proc/net/unix") as table:
        return next(row[7][1:] for row in map(str.split, table) if row[6] in inodes)


AS_NOBODY = """
import os, socket, sys
os.setresgid(65534, 65534, 65534), os.setresuid(65534, 65534, 65534)
s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_another_user_can_neither_connect_nor_pose_as_the_server(machine):
    machine.multiply_once()
    (server,) = machine.servers()
    name = socket_of(server)
    stop = f"""
s.connect('\\0{name}')
try:
    s.send(b'\\1\\0\\0\\0'), print(s.recv(99))
except OSError:
    print(b'')"""
    assert machine.run(sys.executable, "-c", AS_NOBODY + stop, preload=False) == "b''\n"
    assert (machine.multiply_once(), machine.servers()) == ("1\n", [server])

    machine.offblas("stop")
    assert eventually(lambda: not machine.servers())
    pose = f"s.bind('\\0{name}'), s.listen(), print(flush=True), print(s.accept()[0].recv(99))"
    impostor = machine.start(sys.executable, "-c", AS_NOBODY + pose, preload=False)
    impostor.stdout.readline()
    assert (machine.multiply_once(), impostor.stdout.readline()) == ("0\n", "b''\n")


def test_past_its_limit_of_clients_the_server_refuses_quickly(machine):
    machine.multiply_once()
    script = f"""
import socket, time
crowd = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(256)]
import numpy as np, ctypes
a = np.ones((99, 99))
for s in crowd:
    s.connect('\\0{socket_of(*machine.servers())}')
assert (a @ a == 99).all() and not ctypes.CDLL(None).offblas_gpu_calls()
del crowd, s
import harness
assert harness.eventually(lambda: (a @ a == 99).all() and ctypes.CDLL(None).offblas_gpu_calls())"""
    report = machine.folder / "crowded"
    assert machine.run(sys.executable, "-c", script, OFFBLAS_REPORT=report) == ""
    assert list(json.loads(report.read_text())["cpu_reasons"]) == ["GPU busy"]


@fake_only
@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_no_message_crashes_the_server_or_reaches_another_clients_data(machine, vendor):
    neighbour = machine.client(gpu=vendor)
    ask(neighbour)
    (server,) = machine.servers()
    accepted, refused = map(
        int,
        machine.run(
            BUILD / "tests/fuzz-protocol", LIBRARY, socket_of(server), 1, gpu=vendor, preload=False
        ).split(),
    )
    assert min(accepted, refused) > 300
    assert (ask(neighbour), machine.servers()) == (2, [server])


def test_serve_and_stop_refuse_arguments():
    for command in "serve", "stop":
        assert offblas(command, "now", check=False).status == 2
