"""The `weft` command. It is a native program, which takes this process over."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "_native" / "weft", ["weft", *sys.argv[1:]])


if __name__ == "__main__":
    main()
