"""Keeps the GPU busy or nearly full while a command runs. Needs CuPy.

Usage: other_job.py busy|full COMMAND...
"""

import subprocess
import sys

import cupy

a = cupy.ones((8192, 8192))
(a @ a).get()
spare = cupy.cuda.runtime.memGetInfo()[0] - 2**30
hoard = cupy.empty(spare if sys.argv[1] == "full" else 0, "b")
with subprocess.Popen(sys.argv[2:]) as command:
    while sys.argv[1] == "busy" and command.poll() is None:
        (a @ a)[0, 0].get()
sys.exit(command.returncode)
