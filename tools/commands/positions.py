"""The options that say where things are."""

import click

from skerry.tools.commands.options import Command


def positions(command: Command) -> Command:
    for option in [
        click.option("--true-bearings", is_flag=True, help="The receiver's bearings are from north: add no heading."),
        click.option("--position", metavar="LAT,LON", help="Where the receiver is, when NMEA does not say."),
        click.option("--sites", metavar="FILE", help="A table of known radars: name, latitude, longitude."),
        click.option(
            "--emitter", metavar="RANGE_M,BEARING_DEG", multiple=True, help="Where a radar is; may be repeated."
        ),
    ]:
        command = option(command)
    return command
