from pathlib import Path

import click

from skerry.edge import PulseSorter
from skerry.edge.engines import Engine
from skerry.firmware_bridge import read_pulses
from skerry.tools.commands import options
from skerry.tools.results import open_output, write_sorted


@click.command()
@click.argument("table", type=options.PATH)
@options.csv_output
@options.bundle
@options.engine
def sort(table: Path, output: Path | None, bundle: str | None, engine: Engine) -> None:
    """Label each pulse of a table as direct or scattered.

    TABLE has the columns toa_us, rf_mhz, pw_us, pa_dbm and doa_deg, and may have emitter and pri_us.
    The output has a row for each of its rows, in the same order: emitter, direct, p_direct.

    \b
    Example:
      skerry sort pulses.csv -o sorted.csv
    """
    options.spare_inputs(output, table, bundle)
    sorter = PulseSorter(bundle, engine)
    with open_output(output) as file:
        write_sorted(file, sorter.process(read_pulses(table)))
