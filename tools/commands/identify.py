from pathlib import Path

import click
import numpy as np

from skerry.edge import ShipIdentifier
from skerry.edge.engines import Engine
from skerry.firmware_bridge.audio_file import AudioFile, CutShort, audio_files
from skerry.firmware_bridge.errors import SkerryError, explain
from skerry.kernels.arrays import Array
from skerry.tools.cli import printable
from skerry.tools.commands import options
from skerry.tools.results import open_output, write_rows


@click.command()
@click.argument("audio", nargs=-1, required=True, type=options.PATH)
@options.csv_output
@options.bundle
@options.engine
def identify(audio: tuple[Path, ...], output: Path | None, bundle: str | None, engine: Engine) -> None:
    """Name the ship in each second of some recordings.

    AUDIO is files or folders. The output has a row for each window: file, start_s, label, confidence.
    A file that cannot be used is named, the rest are still done, and the exit status is 1.

    \b
    Example:
      skerry identify passage.wav --bundle harbour.skerry -o ships.csv
    """
    paths = [path for given in audio for path in (audio_files(given) if given.is_dir() else [given])]
    if not paths:
        raise SkerryError(f"there is no audio in {audio[0]}")
    options.spare_inputs(output, *paths, bundle)
    identifier = ShipIdentifier(bundle, engine)
    failed = written = False
    with open_output(output) as file:
        for path in paths:
            windows, error = _identify_file(identifier, path)
            if error:
                click.echo(f"Error: {printable(str(error))}", err=True)
                failed = True
            if len(windows) and not written:
                write_rows(file, [("file", "start_s", "label", "confidence")])
                written = True
            write_rows(file, [(str(path), round(s, 6), label, f"{p:.6f}") for s, label, p in windows.tolist()])
        if not written:
            raise SystemExit(1)
    raise SystemExit(int(failed))


def _identify_file(identifier: ShipIdentifier, path: Path) -> tuple[Array, SkerryError | None]:
    """The windows that can be trusted, and what went wrong, if anything did."""
    parts = []
    error: SkerryError | None = None
    try:
        with explain(path), AudioFile(path) as audio:
            for block in audio.blocks():
                parts.append(identifier.process(block, audio.sample_rate))
    except SkerryError as raised:
        error = raised
    windows = np.concatenate([*parts, identifier.finish()])
    if not error and not len(windows):
        error = SkerryError(f"{path}: too short; a window takes {identifier.settings.window_s:g} s")
    return windows if isinstance(error, CutShort | None) else windows[:0], error
