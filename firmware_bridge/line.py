"""A port that opens again by itself after it has gone."""

import threading
import time

from skerry.firmware_bridge.port import WAIT_S, Port, PortError


class Line:
    """One thread may read while another writes."""

    def __init__(self, name: str, baud: int, dtr: bool = True) -> None:
        self.name, self.baud, self._dtr = name, baud, dtr
        self.problem: str | None = None
        self._port: Port | None = None
        self._changing = threading.Lock()

    @property
    def connected(self) -> bool:
        return self._port is not None

    def open(self) -> Port:
        with self._changing:
            if self._port is None:
                self._port = Port(self.name, self.baud, self._dtr)
                self.problem = None
            return self._port

    def read(self, wait_s: float = WAIT_S) -> bytes:
        """As `Port.read`. A port that is away counts as silent."""
        port = self._port
        try:
            if port is None:
                if not wait_s:
                    return b""
                time.sleep(wait_s)
                self.open()
                return b""
            return port.read(wait_s)
        except PortError as error:
            self._lose(port, error)
            return b""

    def write(self, data: bytes) -> bool:
        """Return whether it all went."""
        port = None
        try:
            port = self.open()
            port.write(data)
        except PortError as error:
            self._lose(port, error)
            return False
        return True

    def close(self) -> None:
        self._lose(self._port, None)

    def _lose(self, port: Port | None, error: PortError | None) -> None:
        with self._changing:
            if port is self._port:
                # The first cause is the one to keep. After it, every try finds the device missing.
                self.problem, self._port = self.problem or (str(error) if error else None), None
                if port:
                    port.close()
