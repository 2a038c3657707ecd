"""The offblas command, which the wheel carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these two, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "offblas", ["offblas", *sys.argv[1:]])


if __name__ == "__main__":
    main()
