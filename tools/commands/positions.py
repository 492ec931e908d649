"""The options that say where things are."""

import click

from skerry.tools.commands.options import PATH, Command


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


def nmea_log(command: Command) -> Command:
    seconds = click.FloatRange(-1e10, 1e10)
    offset = click.option("--nmea-offset", metavar="SECONDS", type=seconds, default=0, help="Delay the log.")
    log = click.option("--nmea", type=PATH, help="An NMEA 0183 log of position, heading and AIS, for a pulse table.")
    return log(offset(command))
