"""The `skerry` command: finds the subcommand, and turns its errors into one line."""

import os
from importlib import import_module
from typing import Any

import click

COMMANDS: tuple[str, ...] = ("demo", "run", "replay", "sort", "identify", "train", "inspect", "bench")
COMMANDS += ("keygen", "flash", "status", "rollback", "trust", "pull")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"skerry.tools.commands.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of the output has gone.
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        except ValueError as error:
            message = str(error)
        raise click.ClickException(printable(message))


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot break a line or steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="skerry")
def skerry() -> None:
    """A passive lookout: sorts radar pulses from their echoes, and names ships by their sound.

    Start with: skerry demo
    """


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a spinning thread for each core.
    skerry(prog_name="skerry")
