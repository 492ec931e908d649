"""The running lookout: joins ports, channels, the output and the box, with a thread for each."""

import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skerry.edge.bundle import Bundle, load_bundle
from skerry.edge.channel import Channel
from skerry.edge.crew import Crew
from skerry.edge.inlet import Health, Inlet
from skerry.edge.outlet import Outlet
from skerry.edge.outputs import Outputs, log, write_all, write_some
from skerry.edge.radar.channel import PulseChannel
from skerry.edge.radar.nmea_channel import NmeaChannel
from skerry.edge.radar.plotter import Plotter
from skerry.edge.radar.surroundings import surroundings_of
from skerry.edge.reports import Ready
from skerry.edge.settings import Settings
from skerry.edge.sonar.channel import AudioChannel
from skerry.firmware_bridge.datagrams import SCHEME, Datagrams
from skerry.firmware_bridge.line import Line
from skerry.firmware_bridge.link import Link
from skerry.firmware_bridge.nmea_source import NmeaSource
from skerry.firmware_bridge.pcm_source import RawAudio
from skerry.firmware_bridge.port import PortError
from skerry.firmware_bridge.sources import FramedAudio, FramedPulses
from skerry.firmware_bridge.text_source import TextPulses
from skerry.kernels import vector_path

if TYPE_CHECKING:
    from skerry.edge.box.assembly import Box

PATIENCE_S = 3  # For each part to finish, once the service is told to stop.
HOLD_S = 0.05  # Summaries and contacts come once a second, so their pulses can wait to be sorted together.
SWITCH_S = 0.0002  # The longest that a frame of pulses waits for another thread to give up the interpreter.


class Service:
    def __init__(self, settings: Settings, output_fd: int | None = 1) -> None:
        """The JSON lines go to the port of the `results` setting, or else to `output_fd`, if there is one."""
        self._settings = settings
        self._crew = Crew()
        self._inlets: list[Inlet] = []
        self._lines: dict[str, Line] = {}
        self._control_advanced_at = time.monotonic()
        lines = self._results_outlet(output_fd)
        self.outputs = Outputs(lines, self._tll_port(settings.tll).write if settings.tll else None)
        self._box: Box | None = None
        if settings.state:
            from skerry.edge.box import assembly

            self._box = assembly.Box(
                Path(settings.state), settings, self._inlets, lambda: self.outputs.lines.dropped_lines
            )
            self.outputs.watchers.append(self._box.add)
        self._bundle = self._box.state.bundle if self._box else load_bundle(settings.bundle)
        self._plotter: Plotter | None = None
        self._add_inlets(self._bundle)
        self._control_line = self._line(settings.control) if settings.control else None

    def run(self) -> None:
        """Listen until `stop`, and then finish with what has already arrived."""
        crew, box = self._crew, self._box
        self._open_ports()
        sys.setswitchinterval(SWITCH_S)
        self.outputs.emit([Ready(self._bundle.id, self._settings.engine, vector_path())])
        for outlet in self.outputs.outlets:
            crew.start(outlet.run)
        # Each stage feeds the next, so they are closed in this order. A frame of pulses has the tightest budget.
        listen = [(partial(inlet.run, lambda: crew.stopping), inlet.channel.link.input) for inlet in self._inlets]
        running = [(self.stop, [crew.start(work, urgent=name == "pulses") for work, name in listen])]
        if plotter := self._plotter:
            running.append((plotter.close, [crew.start(plotter.run, urgent=False)]))
        if box:
            running.append((box.close, [crew.start(work, urgent=False) for work in box.workers]))
        if box and self._control_line:
            crew.start(partial(self._answer, box, self._control_line))
        crew.watch(self._advances)

        for close, threads in running:
            close()
            for thread in threads:
                thread.join(PATIENCE_S)
        self.outputs.drain(PATIENCE_S)
        crew.raise_any_error()

    def health(self) -> list[Health]:
        return [inlet.health for inlet in self._inlets]

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._crew.stopping = True

    def _line(self, name: str, baud: int | None = None) -> Line:
        return self._lines.setdefault(name, Line(name, baud or self._settings.baud, self._settings.dtr))

    def _results_outlet(self, descriptor: int | None) -> Outlet:
        if self._settings.results:
            return Outlet(self._line(self._settings.results).write)
        if descriptor is None:
            return Outlet(lambda _: True, at_once=len)  # Nobody reads them.
        return Outlet(partial(self._print, descriptor), at_once=partial(write_some, descriptor))

    def _tll_port(self, name: str) -> Line | Datagrams:
        return Datagrams(name) if name.startswith(SCHEME) else self._line(name, self._settings.tll_baud)

    def _add_inlets(self, bundle: Bundle) -> None:
        s, keeper = self._settings, self._box.recorder if self._box else None
        emit = self.outputs.emit
        channel: Channel[Any]
        surroundings = surroundings_of(s.emitter, s.sites, s.position, has_nmea=bool(s.nmea))
        if s.nmea:
            channel = NmeaChannel(NmeaSource(Link("nmea")), surroundings)
            self._inlets.append(Inlet(self._line(s.nmea, s.nmea_baud), channel, emit))
        if s.pulses and (s.nmea or s.emitter or s.position):
            self._plotter = Plotter(surroundings, emit, use_heading=not s.true_bearings)
        if s.pulses:
            pulses = (TextPulses if s.pulse_format == "text" else FramedPulses)(Link("pulses"))
            channel = PulseChannel(
                pulses, bundle, s.engine, keeper, self.outputs.emit_pulses if s.each_pulse else None, self._plotter
            )
            self._inlets.append(
                Inlet(self._line(s.pulses, s.pulses_baud), channel, emit, 0 if s.each_pulse else HOLD_S)
            )
        if s.audio:
            link = Link("audio")
            if s.audio_format == "framed" or not s.audio_rate:
                channel = AudioChannel(FramedAudio(link), bundle, s.engine, keeper)
            else:
                raw = RawAudio(link, s.audio_format, s.audio_rate, s.audio_channels)
                channel = AudioChannel(raw, bundle, s.engine, keeper)
            self._inlets.append(Inlet(self._line(s.audio, s.audio_baud), channel, emit))

    def _open_ports(self) -> None:
        """A missing port is an error. But a box must stay reachable, so it starts if any of its ports opens."""
        errors = []
        for line in self._lines.values():
            try:
                line.open()
            except PortError as error:
                line.problem = str(error)
                errors.append(error)
        if errors and (not self._box or len(errors) == len(self._lines)):
            raise errors[0]
        for cause in errors:
            log.warning("%s; waiting for it", cause)

    def _advances(self) -> list[float]:
        control = [self._control_advanced_at] if self._control_line else []
        return [*control, *(loop.advanced_at for loop in [*self._inlets, self._plotter] if loop)]

    def _answer(self, box: "Box", line: Line) -> None:
        outlet = self.outputs.lines
        if line.name != self._settings.results:
            outlet = Outlet(line.write)
            self._crew.start(outlet.run)
        while not self._crew.stopping:
            for frame in box.control.feed(line.read()):
                outlet.reply(frame)
            self._control_advanced_at = time.monotonic()

    def _print(self, descriptor: int, data: bytes) -> bool:
        try:
            write_all(descriptor, data)
        except OSError as error:
            if isinstance(error, BrokenPipeError) and not self._box:
                self.stop()  # With no store and no reader, the results have nowhere to go.
            return False
        return True
