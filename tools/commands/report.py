from pathlib import Path

import click

from skerry.edge.engines import import_extra
from skerry.tools.cli import printable
from skerry.tools.commands import options, pulse_tables
from skerry.tools.results import open_output


@click.command()
@click.argument("files", nargs=-1, type=options.PATH)
@click.option("-o", "--output", type=options.PATH, default="report.html", help="The page to write.")
@options.bundle
@pulse_tables.columns
def report(files: tuple[Path, ...], output: Path, bundle: str | None, columns: tuple[str, ...]) -> None:
    """Draw results as one HTML page that opens offline.

    FILES are recordings, pulse tables, bundles, the JSON of compare or bench, the JSON lines of run, or a folder
    from pull. Two bundles, the old and then the new, are tried on the labelled data that follows them.

    \b
    Example:
      skerry report passage.wav -o passage.html
      skerry report old.skerry new.skerry manifest.csv -o flash.html
    """
    options.spare_inputs(output, *files, bundle)
    import_extra("matplotlib", "report")
    from skerry.tools.report.sources import make_report

    with open_output(output) as file, pulse_tables.progress_if_long() as progress:
        file.write(make_report(files, bundle, columns, progress))
    click.echo(f"Wrote {printable(str(output))}", err=True)
