"""The command line. Each module here adds its commands to `app`, and loads heavy libraries inside them."""

import gc
import importlib
import re
import sys

from runner.cli.app import app
from runner.core.errors import AxiomsweepError
from runner.core.options import spelled_as_flags

_INTERRUPTED = 130
_MODULES = ("starting", "running", "showing", "maintaining", "certifying", "generating", "testing", "ledger")
"""In the order in which --help lists their commands."""


def main() -> None:
    gc.set_threshold(100_000)  # importing and compiling make millions of objects, and little garbage
    for module in _MODULES:
        importlib.import_module(f"{__name__}.{module}")
    try:
        with spelled_as_flags():
            app(prog_name="axiomsweep")
    except AxiomsweepError as error:
        # A message may quote a stranger's file, and a terminal would obey its escapes.
        print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", str(error)), file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # spares the exit a last search through them
