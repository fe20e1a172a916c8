"""The command line. Each module here adds its commands to `app`, and loads heavy libraries inside them."""

import gc
import importlib
import pkgutil
import sys

from runner.cli.app import app
from runner.core.errors import AxiomsweepError

_INTERRUPTED = 130


def main() -> None:
    gc.set_threshold(100_000)  # importing and compiling make millions of objects, and little garbage
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    try:
        app(prog_name="axiomsweep")
    except AxiomsweepError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # spares the exit a last search through them
