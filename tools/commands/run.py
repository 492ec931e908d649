import logging
import signal
import sys
from typing import Any

import click

from skerry.edge.service import Service, Settings
from skerry.tools.commands import options


@click.command()
@click.option("--pulses", metavar="PORT", help="The radar receiver: a serial device or a pyserial URL.")
@click.option("--audio", metavar="PORT", help="The hydrophone: a serial device or a pyserial URL.")
@options.baud
@click.option("--dtr/--no-dtr", default=True, help="Assert DTR on opening a port. It resets some sensors.")
@click.option("--each-pulse", is_flag=True, help="Give a line for every pulse, as well as the summaries.")
@options.bundle
@options.engine
def run(**settings: Any) -> None:
    """Listen to the sensors, and write results as JSON lines.

    Runs until it is interrupted or terminated.

    \b
    Example:
      skerry run --pulses /dev/ttyUSB0 --audio /dev/ttyUSB1 --bundle harbour.skerry
    """
    logging.basicConfig(format="%(message)s")
    service = Service(Settings(**settings), sys.stdout.buffer)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
    service.run()
