"""Start the program."""

import gc
import sys


def run() -> None:
    """Run the command line, and exit with its code."""
    # Modules and config trees are many small objects that stay, which the collector would only walk again and again.
    gc.set_threshold(100_000, 20, 100)
    from .cli import main

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    code = main.main(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    run()
