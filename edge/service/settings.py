"""Every option of `skerry run`, and the TOML file that can hold them."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from skerry.edge.engines import Engine
from skerry.edge.sonar.windows import MAX_RATE_HZ
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.sources.pcm import MAX_CHANNELS, MIN_RATE_HZ, PcmFormat
from skerry.firmware_bridge.transport import pipe, sound_card, streams
from skerry.firmware_bridge.transport.port import DEFAULT_BAUD

NMEA_BAUD = 38400  # As AIS receivers use.
MAX_NMEA_INPUTS = 16
PORT_AND_BAUD = re.compile(r"(.+?)(?:@([1-9]\d{0,7}))?", re.DOTALL)
NAME = re.compile(r"\w([\w .-]{0,46}\w)?")  # Safe in a file name or a spreadsheet's cell.

Baud = Annotated[int, Meta(ge=1)]


class Settings(msgspec.Struct, frozen=True):
    pulses: str | None = None
    pulse_format: Literal["framed", "text"] = "framed"
    column: tuple[str, ...] = ()
    audio: str | None = None
    audio_format: Literal["framed"] | PcmFormat = "framed"
    audio_rate: Annotated[int, Meta(ge=MIN_RATE_HZ, le=MAX_RATE_HZ)] | None = None
    audio_channels: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)] = 1
    sensitivity: float | None = None
    nmea: str | tuple[str, ...] | None = None
    emitter: tuple[str, ...] = ()
    sites: str | None = None
    land: str | None = None
    position: str | None = None
    true_bearings: bool = False
    tll: str | None = None
    control: str | None = None
    results: str | None = None
    unsealed_results: bool = False
    baud: Baud = DEFAULT_BAUD
    pulses_baud: Baud | None = None
    audio_baud: Baud | None = None
    nmea_baud: Baud | None = None
    tll_baud: Baud | None = None
    dtr: bool = True
    each_pulse: bool = False
    json: bool = False
    bundle: str | None = None
    engine: Engine = "kernels"
    state: str | None = None
    name: str | None = None
    trust: tuple[str, ...] = ()
    store_mb: Annotated[float, Meta(ge=1, le=1e6)] = 320
    captures_mb: Annotated[float, Meta(ge=0)] = 80
    uplink: str | None = None
    uplink_modem: Literal["plain", "iridium"] = "plain"
    uplink_baud: Baud | None = None
    uplink_spool: str | None = None
    uplink_bytes: Annotated[int, Meta(ge=11, le=340)] = 50
    uplink_daily_bytes: Annotated[int, Meta(ge=22, le=1_000_000)] = 1000

    def __post_init__(self) -> None:
        sensors = [port for port in (self.pulses, self.audio, *self.nmea_ports) if port]
        # Results may share the control line, and contacts the line that NMEA comes in on.
        outputs = {self.control, self.results}, {self.tll} - {*self.nmea_ports}, {self.uplink}
        ports = [*sensors, *(port for shared in outputs for port in shared if port)]
        raw, uplink = self.audio_format != "framed", self.uplink or self.uplink_spool
        placing, placed = self.emitter or self.sites or self.land or self.tll, self.position or self.nmea
        card = self.audio_is_card
        faults = {
            "there is nothing to listen to; give --pulses, --audio or --control": not (sensors or self.control),
            "--control needs --state, a folder for what is flashed": self.control and not self.state,
            "--name needs --state, a folder for the box's key": self.name and not self.state,
            "--name takes up to 48 letters and digits, with spaces, dots, dashes or underscores between them": (
                self.name is not None and not NAME.fullmatch(self.name)
            ),
            "--trust has no use without --control": self.trust and not self.control,
            "raw audio does not carry its rate; give --audio-rate": raw and not (self.audio_rate or card),
            "--audio-rate is for raw audio; give --audio-format too": self.audio_rate and not (raw or card),
            "--sensitivity has no use without --audio": self.sensitivity is not None and not self.audio,
            "only --audio can read from a pipe": pipe.NAME in ports and self.audio != pipe.NAME,
            f"--nmea takes up to {MAX_NMEA_INPUTS} sources": len(self.nmea_ports) > MAX_NMEA_INPUTS,
            "gpsd passes no contacts on; give --tll the plotter's port": (self.tll or "").startswith(
                streams.GPSD_SCHEME
            ),
            "--uplink-modem has no use without --uplink": self.uplink_modem != "plain" and not self.uplink,
            "each sensor and each output needs a port of its own": len(set(ports)) < len(ports),
            "--emitter, --sites, --land and --tll have no use without --pulses": placing and not self.pulses,
            "--position has no use without --pulses or --nmea": self.position and not (self.pulses or self.nmea),
            "--tll needs the receiver's position; give --position or --nmea": self.tll and not placed,
            "--nmea and --tll share a port, which has one speed; --nmea-baud and --tll-baud differ": (
                self.tll and len(self._nmea_bauds(self.tll)) > 1
            ),
            "--column is for pulses as text; give --pulse-format text": self.column and self.pulse_format != "text",
            "give --uplink or --uplink-spool, not both": self.uplink and self.uplink_spool,
            "the uplink needs --state, a folder for its queue and budget": uplink and not self.state,
            "--uplink-daily-bytes must hold at least two messages": self.uplink_daily_bytes < 2 * self.uplink_bytes,
        }
        for fault, found in faults.items():
            if found:
                raise SkerryError(fault)

    @property
    def audio_is_card(self) -> bool:
        return (self.audio or "").startswith(sound_card.SCHEME)

    @property
    def use_heading(self) -> bool:
        """Whether bearings are from the bow, should a compass be heard."""
        return bool(self.nmea and self.pulses) and not self.true_bearings

    @property
    def nmea_ports(self) -> list[str]:
        return [port for port, _ in self._nmea_inputs()]

    def _nmea_inputs(self) -> list[tuple[str, int | None]]:
        """Each may have its own speed, as in /dev/ttyUSB0@4800."""
        given = [self.nmea] if isinstance(self.nmea, str) else self.nmea or ()
        found = filter(None, map(PORT_AND_BAUD.fullmatch, given))
        return [(each[1], int(each[2]) if each[2] else self.nmea_baud) for each in found]

    def nmea_baud_of(self, port: str) -> int:
        """For a port that NMEA comes in or goes out on, or both."""
        return min(self._nmea_bauds(port), default=NMEA_BAUD)

    def _nmea_bauds(self, port: str) -> set[int]:
        uses = [*self._nmea_inputs(), (self.tll, self.tll_baud)]
        return {baud for name, baud in uses if name == port and baud}

    @property
    def results_withheld(self) -> str | None:
        """Why `results` is ignored, if it is. That is no error, since a box that does not start cannot be reached."""
        lines = [os.path.realpath(port) for port in (self.results, self.control) if port]
        if len(set(lines)) == len(lines) or self.unsealed_results:
            return None
        return (
            "results are not sent down the control line, where anyone could read them; "
            "fetch them with `skerry pull`, or give --unsealed-results"
        )


def make_settings(file: Path | None, options: Mapping[str, Any]) -> Settings:
    """Options win over the file."""
    try:
        return msgspec.convert({**(_read(file) if file else {}), **options}, Settings)
    except msgspec.ValidationError as error:
        message = str(error).replace("`$.", "`")
        raise SkerryError(f"{file}: {message}" if file else message) from error


def _read(file: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(file.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SkerryError(f"{file} is not valid TOML: {error}") from error
    values = {}
    for key, value in written.items():
        name = key.lower().replace("-", "_")
        if name not in Settings.__struct_fields__:
            import difflib

            near = difflib.get_close_matches(name, Settings.__struct_fields__, 1)
            hint = f"did you mean {near[0]!r}?" if near else "the keys are the options of `skerry run --help`"
            raise SkerryError(f"{file}: unknown key {key!r}; {hint}")
        if name in values:
            raise SkerryError(f"{file}: {name} is set twice")
        values[name] = [value] if name in ("trust", "emitter", "column") and isinstance(value, str) else value
    for name in values.keys() & {"bundle", "sites", "land", "state", "trust", "uplink_spool"}:
        values[name] = _beside(file, values[name])
    return values


def _beside(file: Path, value: Any) -> Any:
    """Relative paths count from the file. Anything else is left for the type check to name."""
    if isinstance(value, list):
        return [_beside(file, entry) for entry in value]
    return str(file.parent / value) if isinstance(value, str) else value
