"""The few things that an update does to its folder. Tests put a disk here that loses power at each of them."""

import fcntl
import os
from pathlib import Path

from skerry.firmware_bridge import SkerryError


class Disk:
    """Nothing is safe from a power cut until it is synced: contents by `sync`, and names by `sync_folder`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            self.close()
            raise SkerryError(f"another `skerry run` is using the state folder {folder}") from error

    def close(self) -> None:
        os.close(self._descriptor)

    def names(self) -> list[str]:
        return [path.name for path in self.folder.iterdir()]

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def write(self, name: str, data: bytes, offset: int = 0) -> None:
        """Creates the file if need be, and leaves the rest of it as it is."""
        with os.fdopen(os.open(self.folder / name, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.seek(offset)
            file.write(data)

    def sync(self, name: str) -> None:
        with (self.folder / name).open("rb") as file:
            os.fsync(file.fileno())

    def rename(self, name: str, new_name: str) -> None:
        (self.folder / name).replace(self.folder / new_name)

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def sync_folder(self) -> None:
        os.fsync(self._descriptor)
