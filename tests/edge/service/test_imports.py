"""A box's memory goes mostly on libraries, so the service must not load any that it can do without."""

import sys

import numpy as np

import samples
from boxes import WiredBox
from harbours import ais, fix
from modems import IridiumModem
from processes import COMMAND, Pty

# The first two each map OpenSSL, which takes 4 MiB. hashlib, hmac, secrets, asyncio and numpy.random load them.
HEAVY = ("_hashlib", "_ssl", "importlib.metadata", "numpy.ma", "numpy.random", "numpy.polynomial", "rich", "pyais")
ASHORE = ("scipy", "matplotlib", "onnxruntime", "skerry.training", "skerry.tools.remote", "skerry.tools.report")


def test_the_service_loads_nothing_heavy(tmp_path):
    with IridiumModem(usual=32) as modem, Pty() as gps, Pty() as receiver, Pty() as plotter:
        options = ["--nmea", gps.name, "--nmea", receiver.name, "--tll", plotter.name]
        options += ["--uplink", modem.name, "--uplink-modem=iridium"]
        # Into a file, since a pipe would fill.
        command = ["sh", "-c", 'exec "$@" 2>"$0"', tmp_path / "imports", sys.executable, "-Ximporttime", *COMMAND[1:]]
        with WiredBox(tmp_path, *options, command=command).start() as box:
            gps.write(fix().encode())
            receiver.write(ais(257000001, np.complex128(3000)).encode())
            box.service.wait_for("vessel")
            box.radar.write(samples.pulse_bytes(samples.pulses()))
            box.hydrophone.write(samples.audio_bytes(0, 3))
            box.service.wait_for("ship")
            box.do("pull", "-o", tmp_path / "pulled")
            box.service.stop()
    loaded = {line.split("|")[-1].strip() for line in (tmp_path / "imports").read_text().splitlines()}
    assert loaded >= {"skerry.firmware_bridge.nmea.ais_messages", "skerry.edge.box.control"}
    assert not loaded.intersection(HEAVY + ASHORE)
