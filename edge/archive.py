"""A bundle's container: a zip of named members, with a format version and an id that covers them all."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping

import msgspec

from skerry.firmware_bridge.errors import SkerryError

FORMAT = 1
MANIFEST = "manifest.json"
MAX_BYTES = 128 << 20  # Packed or unpacked.
MAX_MEMBERS = 256


class NewerFormat(SkerryError):
    """The bundle may be sound, but a later Skerry wrote it."""


class Manifest(msgspec.Struct):
    format: int
    id: str = ""


def identity(members: Mapping[str, bytes]) -> str:
    """A hash of the members' names and contents, so that packing them again keeps it."""
    digest = hashlib.sha256()
    for name, content in sorted(members.items()):
        digest.update(f"{name}\0{len(content)}\0".encode())
        digest.update(content)
    return digest.hexdigest()[:16]


def pack(members: Mapping[str, bytes]) -> bytes:
    manifest = msgspec.json.encode(Manifest(FORMAT, identity(members)))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in [(MANIFEST, manifest), *sorted(members.items())]:
            # A bare ZipInfo has a fixed date, so equal members make equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)
    return packed.getvalue()


def unpack(packed: bytes) -> dict[str, bytes]:
    """The members, checked against the id. Raises ValueError with the reason if they are damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
            if len(entries) > MAX_MEMBERS or sum(entry.file_size for entry in entries) > MAX_BYTES:
                raise ValueError(f"it holds more than {MAX_MEMBERS} members or {MAX_BYTES >> 20} MiB")
            if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
                raise ValueError("it uses a compression other than deflate")
            members = {entry.filename: archive.open(entry).read(entry.file_size + 1) for entry in entries}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError) as error:
        raise ValueError(str(error) or "it is cut short") from error
    if MANIFEST not in members:
        raise ValueError(f"it has no {MANIFEST}")
    manifest = msgspec.json.decode(members.pop(MANIFEST), type=Manifest)
    if manifest.format > FORMAT:
        raise NewerFormat(f"its format is {manifest.format}, and this version reads up to {FORMAT}")
    if manifest.format < 1 or manifest.id != identity(members):
        raise ValueError("its contents do not match its id")
    return members
