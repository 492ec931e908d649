"""The `skerry` command: finds the subcommand, and turns its errors into one line."""

import os
from importlib import import_module
from typing import Any

import click

COMMANDS: tuple[str, ...] = ("demo", "run", "replay", "sort", "locate", "identify", "train", "adapt", "compare")
COMMANDS += ("report", "inspect", "bench", "keygen", "flash", "status", "rollback", "trust", "pull", "decode")


class Commands(click.Group):
    """Imports a command only when it is asked for. Its module and its function are both `prefix` + its name."""

    def __init__(self, *args: Any, names: tuple[str, ...], prefix: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._names, self._prefix = names, prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = self._prefix + cmd_name
        if cmd_name not in self._names:
            return None
        command: click.Command = getattr(import_module(f"skerry.tools.commands.{name}"), name)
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


@click.group(
    cls=Commands, names=COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="skerry")
def skerry() -> None:
    """A passive lookout: sorts radar pulses from their echoes, and names ships by their sound.

    Start with: skerry demo
    """


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a spinning thread for each core.
    skerry(prog_name="skerry")
