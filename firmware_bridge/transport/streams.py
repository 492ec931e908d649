"""The usual ways to move a port's bytes: a TCP socket, a POSIX descriptor, and pyserial's own calls for the rest.

Each raises OSError when the port has gone, and gives None from `read` if nothing came in time.
"""

import io
import os
import re
import select
import socket
import sys
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlsplit

import serial

TERMINAL_ERRORS: tuple[type[Exception], ...] = ()  # They are no OSErrors.
with suppress(ImportError):  # Windows has none.
    import termios

    TERMINAL_ERRORS = (termios.error,)

READ_SIZE = 1 << 14
WAIT_S = 0.2
STUCK_S = 30
CONNECT_S = 5
GPSD_SCHEME, GPSD_PORT = "gpsd://", 2947
# A far end that loses power sends no goodbye, and a quiet sensor is no sign of it. So TCP asks after 5 s of silence,
# and gives up when five questions go unanswered. macOS calls the first option TCP_KEEPALIVE.
KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPALIVE": 5, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 5}
DRIVER_BUFFER = 1 << 20  # Bytes. Windows' own 4,096 last 44 ms at the default speed.
MAC_PTY, MAC_PTY_BAUD = re.compile(r"/dev/ttys\d+"), 38400  # A pty has no speed, yet a Mac's refuses unusual ones.


class Overrun(Exception):
    """The device had no room for some input, and has gone on without it."""


class ByteStream(Protocol):
    def read(self, wait_s: float) -> bytes | None: ...

    def write_some(self, data: memoryview) -> int | None: ...

    def close(self) -> None: ...


def address_of(url: str, usual_port: int | None = None) -> tuple[str, int]:
    parts = urlsplit(url)
    if not parts.hostname or not (port := parts.port or usual_port):
        raise ValueError(f"it needs both a host and a port, as in {parts.scheme}://192.168.1.20:{usual_port or 4001}")
    return parts.hostname, port


class SocketStream:
    def __init__(self, url: str, usual_port: int | None = None, greeting: bytes = b"") -> None:
        self._socket = socket.create_connection(address_of(url, usual_port), CONNECT_S)
        self._socket.sendall(greeting)
        self._socket.setblocking(False)
        self._has_written = False
        _keep_alive(self._socket)

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self, wait_s: float) -> bytes | None:
        return self._socket.recv(READ_SIZE) if select.select([self._socket], [], [], wait_s)[0] else None

    def write_some(self, data: memoryview) -> int | None:
        if not self._has_written:  # TCP does not ask while it has bytes to resend, which it would for 15 minutes.
            self._has_written = True
            _set_options(self._socket, {"TCP_USER_TIMEOUT": 1000 * STUCK_S})
        return self._socket.send(data) if select.select([], [self._socket], [], STUCK_S)[1] else None

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


class PyserialStream:
    """For a port with no descriptor: any on Windows, and URLs such as rfc2217://."""

    def __init__(self, port: serial.Serial) -> None:
        self._serial = port
        if hasattr(port, "set_buffer_size"):
            port.set_buffer_size(DRIVER_BUFFER)
        if connection := getattr(port, "_socket", None):
            _keep_alive(connection)

    def read(self, wait_s: float) -> bytes | None:
        """Any wait is for WAIT_S, since a new timeout would set the whole port up again."""
        return self._serial.read(max(int(wait_s > 0), self._serial.in_waiting)) or None

    def write_some(self, data: memoryview) -> int | None:
        self._serial.write(bytes(data))
        return len(data)

    def close(self) -> None:
        with suppress(OSError, *TERMINAL_ERRORS):
            self._serial.close()


class DescriptorStream(PyserialStream):
    """pyserial's own read drops what it has gathered at an unplug.

    The descriptor is asked for at each use: another thread may have closed the port, and the number gone to a new file.
    """

    def fileno(self) -> int:
        return self._serial.fileno()

    def read(self, wait_s: float) -> bytes | None:
        ready = select.select([self.fileno()], [], [], wait_s)[0]
        return os.read(self.fileno(), READ_SIZE) if ready else None

    def write_some(self, data: memoryview) -> int | None:
        ready = select.select([], [self.fileno()], [], STUCK_S)[1]
        return os.write(self.fileno(), data) if ready else None


def open_stream(name: str, baud: int, dtr: bool) -> ByteStream:
    if name.lower().startswith(("socket://", "tcp://")):
        return SocketStream(name)
    is_mac_pty = sys.platform == "darwin" and MAC_PTY.fullmatch(os.path.realpath(name))
    port = serial.serial_for_url(
        name, MAC_PTY_BAUD if is_mac_pty else baud, timeout=WAIT_S, exclusive=True, do_not_open=True
    )
    port.dtr = dtr
    port.open()
    try:
        port.fileno()
    except io.UnsupportedOperation:
        return PyserialStream(port)
    return DescriptorStream(port)


def open_gpsd(url: str) -> ByteStream:
    """gpsd says nothing until it is asked to. It then passes NMEA on, and makes it up for receivers that speak none."""
    return SocketStream(url, GPSD_PORT, b'?WATCH={"enable":true,"nmea":true};\n')


def _keep_alive(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    _set_options(connection, KEEPALIVE)


def _set_options(connection: socket.socket, options: dict[str, int]) -> None:
    """Those that this system has."""
    for name, value in options.items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
