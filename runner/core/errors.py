"""The errors that a user can cause, and the wording that they share."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator
from pathlib import Path


class AxiomsweepError(Exception):
    """A fault that its message explains in full, so the command line shows no traceback."""

    exit_code = 1


class InputError(AxiomsweepError, ValueError):
    """A file, a flag or an argument is wrong. Nothing was written."""

    exit_code = 2


class IdentityError(InputError):
    """An experiment's results would not be comparable with those already in its cube."""


class CubeLockedError(AxiomsweepError):
    """Another run is writing the cube."""


class InfeasibleError(InputError):
    """A cell cannot exist. In a sweep it is stored as infeasible, with this message as its reason."""


class IncompatibleError(InfeasibleError):
    """A cell's methods cannot work together. A sweep with no other cells is refused."""


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make a file's folder, and turn a failure to write the file into an InputError."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence or two that name the nearest valid word and, if they are few, all of them."""
    names = list(known)
    by_folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    sentences = [f'Did you mean "{by_folded[nearest[0]]}"?'] if nearest else []
    if 0 < len(names) <= (10 if nearest else 40):
        sentences.append(f"Choose from: {', '.join(names)}.")
    return " ".join(sentences)


def counted(count: int, noun: str) -> str:
    """Return "1 cell" or "1,200 cells"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
