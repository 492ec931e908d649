import time
from collections.abc import Iterator
from pathlib import Path

import click

from skerry.firmware_bridge import read_pulses
from skerry.firmware_bridge.audio_file import AUDIO_SUFFIXES, AudioFile
from skerry.firmware_bridge.errors import explain
from skerry.firmware_bridge.playback import Timed, audio_frames, pulse_frames
from skerry.firmware_bridge.port import Port
from skerry.tools.commands import options, pulse_tables


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--port", required=True, metavar="PORT", help="A serial device or a pyserial URL.")
@options.baud
@click.option("--speed", type=click.FloatRange(min=0), default=1.0, help="Times real time; 0 is flat out.")
@pulse_tables.columns
def replay(file: Path, port: str, baud: int, speed: float, columns: tuple[str, ...]) -> None:
    """Play a recording or a pulse table as the sensor would.

    \b
    Example:
      skerry replay passage.wav --port /dev/ttyUSB1 --speed 10
    """
    frames = _audio(file) if file.suffix.lower() in AUDIO_SUFFIXES else pulse_frames(read_pulses(file, columns))
    with Port(port, baud) as line:
        start = time.monotonic()
        for frame in frames:
            if speed:
                time.sleep(max(0, start + frame.due_s / speed - time.monotonic()))
            line.write(frame.data)


def _audio(file: Path) -> Iterator[Timed]:
    with explain(file), AudioFile(file) as audio:
        yield from audio_frames(audio.blocks(), audio.sample_rate)
