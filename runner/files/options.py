"""The options that settle how a file is read, and how a message names one."""

from dataclasses import dataclass

from runner.core.errors import InputError

DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
DECIMAL_NAMES = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Options:
    """What the user says of a file. None leaves the matter to the file itself."""

    header: bool | None = None
    row_names: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None

    def __post_init__(self) -> None:
        delimiter = self.delimiter_character
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n' or delimiter.isalnum()):
            raise InputError(
                f'delimiter: "{self.delimiter}" cannot separate columns. '
                f"Give one character, or one of: {', '.join(DELIMITER_NAMES)}."
            )
        if self.decimal_character not in (None, ".", ","):
            raise InputError(f'decimal: "{self.decimal}" is not a decimal mark. Choose from: point, comma.')
        for name, count in (("skip_rows", self.skip_rows), ("skip_footer", self.skip_footer)):
            if count is not None and count < 0:
                raise InputError(f"{name}: {count} is negative. It counts lines to leave out.")

    @property
    def delimiter_character(self) -> str | None:
        return self.delimiter and (DELIMITER_NAMES | {r"\t": "\t"}).get(self.delimiter, self.delimiter)

    @property
    def decimal_character(self) -> str | None:
        return self.decimal and DECIMAL_NAMES.get(self.decimal, self.decimal)


def option(name: str, value: bool | int | str) -> str:
    """Spell an option for an experiment file and for the command line: `header: true` (--header)."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"`{name}: {str(value).lower()}` (--{'' if value else 'no-'}{flag})"
    return f"`{name}: {value}` (--{flag} {value})"


def quoted(text: object) -> str:
    """Quote a piece of a user's file, cut short and with nothing in it that a terminal would obey."""
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text)[:60])
    return f'"{shown}{"…" if len(str(text)) > 60 else ""}"'
