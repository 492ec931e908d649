"""The boxes that this user has met, each remembered at first contact as ssh does. See docs/flashing.md."""

import os
from collections.abc import Collection
from pathlib import Path

import click
import msgspec

from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.files import whole_file
from skerry.tools.remote.locking import locked
from skerry.tools.remote.session import RemoteBox

FORMAT = 1
VARIABLE = "SKERRY_KNOWN_BOXES"
LOCK_S = 30  # A command holds the lock for a moment, so one that holds it longer is stuck.


class _Known(msgspec.Struct):
    format: int
    boxes: dict[str, str] = {}  # Each name's id.
    ports: dict[str, str] = {}  # The id of the box that last answered on each.

    def name_of(self, box_id: str | None) -> str | None:
        return next((name for name, known_id in self.boxes.items() if known_id == box_id), None)


class KnownBoxes:
    def __init__(self, wanted: Collection[str] = (), accepted: Collection[str] = ()) -> None:
        """Only boxes with a `wanted` name or id will do, if any is given. The user vouches for `accepted` ids."""
        self.path = Path(os.environ.get(VARIABLE) or Path(click.get_app_dir("skerry"), "known-boxes.json"))
        self._wanted, self._accepted = wanted, accepted

    def meet(self, port: str, box: RemoteBox) -> str | None:
        """Refuse the box, or remember it and return what the user should be told, if anything."""
        if self._wanted and box.name not in self._wanted and box.id not in self._wanted:
            raise SkerryError(f"{box} answered, and not {' or '.join(self._wanted)}")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with locked(Path(f"{self.path}.lock"), patience_s=LOCK_S):
                known = self._read()
                if box.id not in self._accepted:
                    _refuse_impostor(known, port, box)
                notice = _notice(known, port, box)
                if notice or port not in known.ports:
                    known.boxes = {name: other for name, other in known.boxes.items() if other != box.id}
                    known.boxes[box.name] = known.ports[port] = box.id
                    with whole_file(self.path) as file:
                        file.write(msgspec.json.format(msgspec.json.encode(known)) + b"\n")
        except OSError as error:
            raise SkerryError(f"cannot keep the known boxes ({error}); set {VARIABLE} to another file") from error
        return notice

    def _read(self) -> _Known:
        try:
            known = msgspec.json.decode(self.path.read_text("utf-8-sig"), type=_Known)
        except FileNotFoundError:
            return _Known(FORMAT)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise SkerryError(f"{self.path} is damaged ({error}); mend it, or delete it to forget all boxes") from error
        if known.format > FORMAT:
            raise SkerryError(f"{self.path} is from a newer version of Skerry")
        return known


def _refuse_impostor(known: _Known, port: str, box: RemoteBox) -> None:
    """A name belongs to one key. So does a network address, whereas a serial port may serve many boxes in turn."""
    if (known_id := known.boxes.get(box.name, box.id)) != box.id:
        change = f"the key of {box.name} has changed, from id {known_id} to {box.id}"
    elif "://" in port and (last := known.name_of(known.ports.get(port))) and not known.name_of(box.id):
        change = f"an unknown box, {box}, answers in place of {last}"
    else:
        return
    raise SkerryError(
        f"{change}. Someone may be posing as the box, so nothing was sent. "
        f"If you know that it was replaced or set up afresh, add --accept {box.id}"
    )


def _notice(known: _Known, port: str, box: RemoteBox) -> str | None:
    name, last_id = known.name_of(box.id), known.ports.get(port, box.id)
    changes = []
    if not name:
        changes.append("is new to this host, and is now remembered")
    elif name != box.name:
        changes.append(f"was called {name}")
    if last_id != box.id:
        changes.append(f"is not the box that last answered here, {known.name_of(last_id) or last_id}")
    return f"{box} {'; it '.join(changes)}" if changes else None
