"""Keeps every command from writing over an input, a recording or a key.

`whole_file` asks here about each file, so a command need do nothing. Only files that the user named are judged: what a
command keeps in a folder of its own is its own affair.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import click

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.tables.pulse_layout import has_pulse_header

HEAD_BYTES = 1 << 13
BUNDLE = "bundle"
# By how they start, whatever they are called.
KINDS = {
    BUNDLE: rb"PK\x03\x04",
    "key": rb"skerry-[a-z]+-key-|-----BEGIN [A-Z ]*PRIVATE KEY|ssh-(ed25519|rsa) ",
    "recording": rb"RIF[FX]|RF64|BW64|riff\x2e\x91|fLaC|OggS|FORM....AIF|caff\0|\.snd"
    rb"|ID3[\2-\4]|\xff[\xe2\xe3\xf2-\xfb]",  # MP3, with a tag or without.
    "gzip file": rb"\x1f\x8b",  # No command writes one, so it is a table or a log of the user's.
    "database": rb"SQLite format 3",
    "NMEA log": rb".*?[$!][A-Z]{2}(RMC|GGA|GLL|GNS|HD[GMT]|VD[MO]),",
    "box's log": rb'\{[^\n{]*"type": ?"(ready|pulses?|ship|passage|contact|link)"',
}


def check_output(path: Path, tables_read: Collection[Path], draft: Path | None) -> None:
    """Asked before the work starts, and again with the finished draft."""
    named = sum(_same(path, other) for other in _named_files())
    if not named:
        return
    kind = _kind(path) if path.exists() else None
    if kind == BUNDLE:  # A new bundle may take an old one's place, even that of the one it was made from.
        if not draft or _kind(draft) == BUNDLE:
            return
    elif named > 1 or any(_same(path, table) for table in tables_read):
        if not path.exists():
            raise SkerryError(f"{path} is named twice; give each output a name of its own")
        raise SkerryError(f"the output would overwrite the input {path}, or another output; choose another name")
    if kind:
        raise SkerryError(f"the output would overwrite the {kind} {path}; choose another name")
    if path.suffix.lower() == ".gz":
        raise SkerryError(f"{path} would not be gzipped, though it would be read as such; choose another name")


def _named_files() -> Iterator[Path]:
    """The running command's paths, and those of its other words that name a file."""
    context = click.get_current_context(silent=True)
    for given in context.params.values() if context else ():
        for value in given if isinstance(given, tuple | list) else [given]:
            if isinstance(value, Path) or (isinstance(value, str) and _is_file(value)):
                yield Path(value)


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:
        return False


def _same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return path.name == other.name and path.resolve() == other.resolve()


def _kind(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if kind := next((kind for kind, start in KINDS.items() if re.match(start, head, re.DOTALL)), None):
        return kind
    return "pulse table" if has_pulse_header(head.decode("utf-8-sig", "replace").splitlines()) else None
