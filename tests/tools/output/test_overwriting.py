import gzip
import json
from pathlib import Path

import click
import pytest
import soundfile
from click.testing import CliRunner

import samples
from processes import skerry
from skerry.edge import load_bundle
from skerry.firmware_bridge.files import inert, whole_file
from skerry.firmware_bridge.tables.text import open_text
from skerry.firmware_bridge.wire.keys import generate_key
from skerry.tools import cli, options


@pytest.fixture(autouse=True)
def files(in_scratch_folder):
    for name in ("a.wav", "b.wav", "c.flac"):
        soundfile.write(name, samples.ship(3, 1), 16000)
    Path("c.flac").rename("recording.dat")
    generate_key("box.key")
    load_bundle().save("old.skerry")
    for name in ("p.csv", "q.csv"):
        Path(name).write_text(samples.table_text(samples.two_emitters(40)))
    Path("q.csv.gz").write_bytes(gzip.compress(Path("q.csv").read_bytes()))
    Path("day.log").write_text("1718020800 $GPHDT,10.0,T*04\n")
    Path("notes.txt").write_text("labels")
    Path("link").symlink_to("notes.txt")


def invoke(*words):
    return CliRunner().invoke(cli.skerry, words)


@pytest.mark.parametrize(
    "command",
    [
        "identify --raven a.wav b.wav",
        "identify b.wav --passages recording.dat",
        "identify b.wav -o old.skerry",
        "identify b.wav --bundle old.skerry -o old.skerry",
        "identify b.wav -o new.csv --raven ./new.csv",
        "sort p.csv -o box.key",
        "sort p.csv -o box.key.pub",
        "sort -o p.csv q.csv",
        "sort p.csv -o q.csv.gz",
        "sort p.csv -o new.csv.gz",
        "sort p.csv -o day.log",
        "sort notes.txt -o link",
    ],
)
def test_nothing_is_lost(command):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = invoke(*command.split())
    assert done.exit_code == 1
    assert "name" in done.output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["identify a.wav -o w.csv --passages p2.csv --raven r.txt", "sort p.csv -o s.csv"])
def test_a_command_replaces_its_own_output(command):
    assert [invoke(*command.split()).exit_code for _ in range(2)] == [0, 0]


def test_a_new_command_is_guarded_unasked_and_may_replace_the_bundle_it_read(monkeypatch):
    @click.command()
    @click.option("-o", "output", type=options.PATH)
    @options.bundle
    def new(output, bundle):
        with whole_file(output) as file, open_text("notes.txt"):  # As a table that a manifest names.
            file.write(load_bundle(bundle).to_bytes())

    monkeypatch.setattr(cli.skerry, "get_command", lambda *_: new)
    assert invoke("new", "--bundle", "old.skerry", "-o", "old.skerry").exit_code == 0
    assert "the input" in invoke("new", "-o", "notes.txt").output
    assert "the recording" in invoke("new", "-o", "a.wav").output


def test_names_cannot_steer_a_terminal():
    name = "\x1b]0;title\x07\x9b2J\r.wav"
    Path("a.wav").rename(name)
    assert all(line.isprintable() for line in skerry("identify", name).stdout.split("\n"))
    assert "\x1b" not in invoke("sort", "p.csv", name).output
    assert json.loads(inert(json.dumps(name, ensure_ascii=False).encode())) == name


def test_a_command_names_its_flag_where_the_library_names_its_parameter():
    Path("p.csv").write_text("toa_us,rf_mhz,pw_us,doa_deg\n")
    assert "add --column pa=HEADING:dBm" in invoke("sort", "p.csv").output
