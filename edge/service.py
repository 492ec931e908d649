"""The running lookout: a thread for each port feeds its channel, and reports leave as JSON lines."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import BinaryIO

import msgspec

from skerry.edge.bundle import load_bundle
from skerry.edge.channels import AudioChannel, Channel, PulseChannel
from skerry.edge.engines import Engine
from skerry.edge.pulse_sorter import PulseSorter
from skerry.edge.reports import Link, Ready, Report
from skerry.edge.ship_identifier import ShipIdentifier
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.port import DEFAULT_BAUD, WAIT_S, Port, PortError
from skerry.kernels import vector_path

TICK_S = 1.0
log = logging.getLogger("skerry")


class Settings(msgspec.Struct, frozen=True):
    pulses: str | None = None
    audio: str | None = None
    baud: int = DEFAULT_BAUD
    dtr: bool = True
    bundle: str | None = None
    engine: Engine = "kernels"
    each_pulse: bool = False


class Service:
    def __init__(self, settings: Settings, output: BinaryIO) -> None:
        if not (settings.pulses or settings.audio):
            raise SkerryError("there is nothing to listen to; give --pulses PORT, --audio PORT or both")
        self._settings = settings
        self._output = output
        self._writing = threading.Lock()
        self._encoder = msgspec.json.Encoder()
        self._stopping = False
        self._bundle = load_bundle(settings.bundle)
        self._inputs: list[tuple[str, Channel]] = []
        if settings.pulses:
            sorter = PulseSorter(self._bundle, settings.engine)
            self._inputs.append((settings.pulses, PulseChannel(sorter, settings.each_pulse)))
        if settings.audio:
            self._inputs.append((settings.audio, AudioChannel(ShipIdentifier(self._bundle, settings.engine))))

    def run(self) -> None:
        """Listen until `stop`. A port that is missing now is an error; one that goes later is waited for."""
        with ExitStack() as stack:
            ports = [stack.enter_context(self._open(name)) for name, _ in self._inputs]
            self._emit([Ready(self._bundle.id, self._settings.engine, vector_path())])
            pool = stack.enter_context(ThreadPoolExecutor())
            stack.callback(self.stop)
            list(pool.map(self._listen, ports, [channel for _, channel in self._inputs]))

    def stop(self) -> None:
        """Finish with what has already arrived. Safe in a signal handler."""
        self._stopping = True

    def _open(self, name: str) -> Port:
        return Port(name, self._settings.baud, self._settings.dtr)

    def _listen(self, port: Port, channel: Channel) -> None:
        next_tick = time.monotonic() + TICK_S
        try:
            while not self._stopping:
                if channel.link.connected:
                    self._read(port, channel)
                else:
                    time.sleep(WAIT_S)
                    with suppress(PortError):
                        port = self._open(port.name)
                        channel.link.connected, channel.link.problem = True, None
                        channel.link.reconnects += 1
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + TICK_S
                    self._emit(channel.tick())
            deadline = time.monotonic() + TICK_S
            while channel.link.connected and time.monotonic() < deadline and self._read(port, channel, False):
                pass
            self._emit(channel.finish())
        finally:
            self.stop()
            port.close()

    def _read(self, port: Port, channel: Channel, wait: bool = True) -> bool:
        try:
            data = port.read(wait)
        except PortError as error:
            port.close()
            channel.link.connected, channel.link.problem = False, str(error)
            return False
        self._emit(channel.feed(data))
        return bool(data)

    def _emit(self, reports: Sequence[Report]) -> None:
        if reports:
            with self._writing:
                self._output.write(self._encoder.encode_lines(reports))
                self._output.flush()
            if isinstance(link := reports[-1], Link) and link.problem:
                log.warning("%s: %s", link.input, link.problem)
