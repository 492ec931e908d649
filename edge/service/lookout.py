"""The running lookout: joins ports, channels, the output and the box, with a thread for each."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, TypeVar

from skerry.edge.bundle.contents import load_bundle
from skerry.edge.reports import Ready
from skerry.edge.service.audio_channel import AudioChannel
from skerry.edge.service.clocks import BoxClock, Reckoning, SensorClock
from skerry.edge.service.input_loop import PULSE_PATIENCE, TICK_S, AudioLoop, InputHealth, InputLoop, PipeLoop
from skerry.edge.service.live_tracking import LiveTracker, NmeaChannel
from skerry.edge.service.live_visits import LiveVisits
from skerry.edge.service.outputs import Outputs, QueuedWriter, log, write_all, write_some
from skerry.edge.service.pulse_channel import PulseChannel
from skerry.edge.service.settings import Settings
from skerry.edge.service.threads import Supervisor
from skerry.edge.sonar.lines import SiteLine
from skerry.edge.tracking.surroundings import Surroundings, surroundings_of
from skerry.edge.tracking.traffic import KEEP_S
from skerry.edge.tracking.visits import VisitMemory
from skerry.firmware_bridge.nmea.reader import NmeaReader, NmeaSource
from skerry.firmware_bridge.sources.framed import FramedAudio, FramedPulses
from skerry.firmware_bridge.sources.pcm import PcmFormat, RawAudio, width_of
from skerry.firmware_bridge.sources.piped import PcmLayout, PipedAudio
from skerry.firmware_bridge.sources.source import LinkHealth, Source
from skerry.firmware_bridge.sources.text import TextPulses
from skerry.firmware_bridge.transport import pipe, sound_card
from skerry.firmware_bridge.transport.port import NO_PATIENCE, Opener, PortError, ReopeningPort, open_together
from skerry.firmware_bridge.transport.streams import GPSD_SCHEME, open_gpsd
from skerry.firmware_bridge.transport.udp import SCHEME, UdpListener, UdpSender
from skerry.firmware_bridge.wire.encoding import AudioBlock
from skerry.kernels import vector_path

if TYPE_CHECKING:
    from skerry.edge.box.assembly import Box

PATIENCE_S = 3  # For each part to finish, once the service is told to stop.
AIS_MEMORY_S = 2700  # A slow ship's passage may be made over half an hour after its closest approach.
PIPE_PATIENCE_S = 60  # For a slow reader to take the last results of a piped file.
NMEA_OPENERS: dict[str, Opener] = {SCHEME: UdpListener, GPSD_SCHEME: open_gpsd}
T = TypeVar("T")
SITE_LINES = "site-lines.json"
VISITS = "visits.msgpack"
SITE_DIGITS = 4  # Of the box's id, in the aliases of its dark ships.
PULSE_HEADER = "pulse-header.json"
SWITCH_S = 0.0002  # The longest that a frame of pulses waits for another thread to give up the interpreter.
_FORGOTTEN = None, lambda _: None  # What is remembered with no state folder, and the way to keep nothing.


class Service:
    def __init__(self, settings: Settings, output_fd: int | None = 1) -> None:
        """The JSON lines go to the port of the `results` setting, or else to `output_fd`, if there is one."""
        self._settings = settings
        self._results_port = None if settings.results_withheld else settings.results
        if settings.results_withheld:
            log.warning("%s", settings.results_withheld)
        self._supervisor, self._clock = Supervisor(), BoxClock()
        self._inputs: list[InputLoop] = []
        self._lines: dict[str, ReopeningPort] = {}
        self._control_advanced_at = time.monotonic()
        lines = self._results_writer(output_fd)
        self.outputs = Outputs(lines, self._tll_port(settings.tll).write if settings.tll else None)
        self._box: Box | None = None
        if settings.state:
            from skerry.edge.box import assembly

            self._box = assembly.Box(
                Path(settings.state), settings, self._inputs, lambda: self.outputs.lines.dropped_lines
            )
            self.outputs.subscribers.append(self._box.add)
        self._bundle = self._box.state.bundle if self._box else load_bundle(settings.bundle, ashore=False)
        self._keeper = self._box.recorder if self._box and settings.captures_mb else None
        surroundings = _surroundings_of(settings)
        site = self._box.identity.id[:SITE_DIGITS] if self._box else ""
        self._visits = LiveVisits(
            self._clock, surroundings, self.outputs.emit, site, *self._remembered(VISITS, VisitMemory, "visits")
        )
        self.outputs.subscribers.append(self._visits.add)
        self._tracker = self._make_tracker(surroundings) if settings.pulses else None
        self._inputs += self._nmea_inputs(surroundings)
        if settings.pulses:
            self._inputs.append(self._pulse_input(settings.pulses))
        if settings.audio:
            self._inputs.append(self._audio_input(settings.audio, surroundings))
        self._control_line = self._line(settings.control) if settings.control else None

    def run(self) -> None:
        """Listen until `stop`, and then finish with what has already arrived."""
        supervisor, box = self._supervisor, self._box
        self._open_ports()
        sys.setswitchinterval(SWITCH_S)
        self.outputs.emit([Reckoning(self._clock).date(Ready(self._bundle.id, self._settings.engine, vector_path()))])
        for writer in self.outputs.writers:
            supervisor.start("writer", writer.run)
        # Each stage feeds the next, so they are closed in this order. A frame of pulses has the tightest budget.
        listen = [(partial(loop.run, lambda: supervisor.stopping), loop.channel.link.input) for loop in self._inputs]
        running: list[tuple[Callable[[], None], list[Thread]]] = [
            (self._wake_lines, [supervisor.start(name, work, urgent=name == "pulses") for work, name in listen])
        ]
        if tracker := self._tracker:
            running.append((tracker.close, [supervisor.start("tracking", tracker.run, urgent=False)]))
        running.append((self._visits.close, [supervisor.start("visits", self._visits.run, urgent=False)]))
        if box:
            running.append((box.close, [supervisor.start(*worker, urgent=False) for worker in box.workers.items()]))
        if box and self._control_line:
            supervisor.start("control", partial(self._answer, box, self._control_line))
        supervisor.supervise(self._advances)

        for close, threads in running:
            close()
            for thread in threads:
                thread.join(PATIENCE_S)
        self.outputs.drain(PIPE_PATIENCE_S if self._settings.audio == pipe.NAME else PATIENCE_S)
        supervisor.raise_any_error()

    def health(self) -> list[InputHealth]:
        return [loop.health for loop in self._inputs]

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._supervisor.stop()

    def _line(self, name: str, baud: int | None = None, opener: Opener | None = None) -> ReopeningPort:
        """A port that has two uses is opened once."""
        if name not in self._lines:
            self._lines[name] = ReopeningPort(name, baud or self._settings.baud, self._settings.dtr, opener)
        return self._lines[name]

    def _results_writer(self, descriptor: int | None) -> QueuedWriter:
        if self._results_port:
            return QueuedWriter(self._line(self._results_port).write)
        if descriptor is None:
            return QueuedWriter(lambda _: True, at_once=len)  # Nobody reads them.
        return QueuedWriter(partial(self._print, descriptor), at_once=partial(write_some, descriptor))

    def _tll_port(self, name: str) -> ReopeningPort | UdpSender:
        return UdpSender(name) if name.startswith(SCHEME) else self._line(name, self._settings.nmea_baud_of(name))

    def _nmea_inputs(self, surroundings: Surroundings) -> Iterator[InputLoop]:
        s = self._settings
        reader = NmeaReader.live(surroundings.moored, s.use_heading)
        for number, port in enumerate(s.nmea_ports, 1):
            link = LinkHealth(f"nmea{number}" if number > 1 else "nmea")
            source = NmeaSource(link, reader, link.input if len(s.nmea_ports) > 1 else "")
            channel = NmeaChannel(source, surroundings, SensorClock(self._clock))
            line = self._line(port, s.nmea_baud_of(port), NMEA_OPENERS.get(f"{port.partition('://')[0].lower()}://"))
            yield InputLoop(line, channel, self.outputs.emit)

    def _make_tracker(self, surroundings: Surroundings) -> LiveTracker:
        memory, keep = (self._box.site_memory, self._box.keep_site_memory) if self._box else _FORGOTTEN
        return LiveTracker(surroundings, self.outputs.emit, self._settings.use_heading, memory, keep)

    def _pulse_input(self, port: str) -> InputLoop:
        s = self._settings
        channel = PulseChannel(
            self._text_pulses() if s.pulse_format == "text" else FramedPulses(LinkHealth("pulses")),
            self._bundle,
            engine=s.engine,
            keeper=self._keeper,
            each_pulse=self.outputs.emit_pulses if s.each_pulse else None,
            tracker=self._tracker,
            clock=SensorClock(self._clock),
        )
        patience = NO_PATIENCE if s.each_pulse else PULSE_PATIENCE
        return InputLoop(self._line(port, s.pulses_baud), channel, self.outputs.emit, patience)

    def _audio_input(self, port: str, surroundings: Surroundings) -> InputLoop:
        s, (source, opener) = self._settings, self._audio_source()
        site_lines, keep_site = self._remembered(SITE_LINES, tuple[SiteLine, ...], "the site's lines")
        channel = AudioChannel(
            source,
            self._bundle,
            engine=s.engine,
            keeper=self._keeper,
            sensitivity_db=s.sensitivity,
            site_lines=site_lines or (),
            keep_site=keep_site,
            clock=SensorClock(self._clock),
            surroundings=surroundings if s.nmea else None,
            teach=self._visits.teach,
        )
        if port == pipe.NAME:
            return PipeLoop(pipe.Pipe(), channel, self.outputs.emit, self._outputs_are_behind, self.stop)
        return AudioLoop(self._line(port, s.audio_baud, opener), channel, self.outputs.emit)

    def _audio_source(self) -> tuple[Source[AudioBlock], Opener | None]:
        s, link = self._settings, LinkHealth("audio")
        raw = s.audio_format != "framed"
        form: PcmFormat = "s16le" if s.audio_format == "framed" else s.audio_format
        rate, channels = s.audio_rate or sound_card.DEFAULT_RATE, s.audio_channels
        if s.audio == pipe.NAME:
            return PipedAudio(link, PcmLayout(rate, channels, width_of(form)) if raw else None), None
        if s.audio_is_card:
            opener = partial(sound_card.SoundCard, form=form, rate=rate, channels=channels)
            return RawAudio(link, form, rate, channels, is_card=True), opener
        return RawAudio(link, form, rate, channels) if raw else FramedAudio(link), None

    def _outputs_are_behind(self) -> bool:
        return self.outputs.lines.is_behind or bool(self._box and self._box.recorder.is_filling())

    def _text_pulses(self) -> TextPulses:
        """A box remembers the sensor's header, which may come only when the sensor itself starts."""
        header, keep = self._remembered(PULSE_HEADER, str, "the pulses' header")
        return TextPulses(LinkHealth("pulses"), self._settings.column, header, keep)

    def _remembered(self, name: str, kind: type[T], what: str) -> tuple[T | None, Callable[[T], None]]:
        return self._box.remembered(name, kind, what) if self._box else _FORGOTTEN

    def _open_ports(self) -> None:
        """A missing port is an error. But a box must stay reachable, so it starts unless all of its ports fail."""
        failed = open_together(self._lines.values())
        if failed and (not self._box or len(failed) == len(self._lines)):
            raise PortError(failed[0].problem)
        for line in self._lines.values():
            if problem := line.problem:
                log.warning("%s; waiting for it", problem)

    def _wake_lines(self) -> None:
        for line in self._lines.values():
            line.wake()

    def _advances(self) -> list[float]:
        control = [self._control_advanced_at] if self._control_line else []
        return [*control, *(loop.advanced_at for loop in [*self._inputs, self._tracker, self._visits] if loop)]

    def _answer(self, box: "Box", line: ReopeningPort) -> None:
        writer = self.outputs.lines
        if line.name != self._results_port:
            writer = QueuedWriter(line.write)
            self._supervisor.start("writer", writer.run)
        while not self._supervisor.stopping:
            for frame in box.control.feed(line.gather(TICK_S)[0]):
                writer.reply(frame)
            self._control_advanced_at = time.monotonic()

    def _print(self, descriptor: int, data: bytes) -> bool:
        try:
            write_all(descriptor, data)
        except OSError as error:
            if isinstance(error, BrokenPipeError) and not self._box:
                self.stop()  # With no store and no reader, the results have nowhere to go.
            return False
        return True


def _surroundings_of(s: Settings) -> Surroundings:
    keep_s = AIS_MEMORY_S if s.audio else KEEP_S
    return surroundings_of(s.emitter, s.sites, s.position, has_nmea=bool(s.nmea), keep_s=keep_s)
