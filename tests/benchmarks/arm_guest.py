"""Runs on the emulated core for arm_cycles.py. It writes each job's name into qemu's log, around one call of it."""

import os
import pickle
import sys
from functools import partial
from pathlib import Path

import numpy as np

from skerry.edge import ShipIdentifier, load_bundle
from skerry.edge.radar.classifier import onnx_session
from skerry.edge.service.pulse_channel import PulseChannel
from skerry.firmware_bridge.sources.framed import FramedPulses
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.kernels import Decimator, Forest, Lstm, tpsw, tpsw_defaults


def measure(name, items, call):
    call()
    os.write(2, f"BEGIN {items} {name}\n".encode())
    call()
    os.write(2, b"END\n")


given, bundle = pickle.loads(Path(sys.argv[1]).read_bytes()), load_bundle()
for name, frames in given["streams"].items():
    # The first seventh warms it up. All the rest is measured, since the work comes and goes as the beams turn.
    channel, warm = PulseChannel(FramedPulses(LinkHealth("pulses")), bundle), len(frames) // 7
    parts = [[data for _, data in part] for part in (frames[:warm], frames[warm:])]
    measure(name, sum(items for items, _ in frames[warm:]), (list(map(channel.feed, part)) for part in parts).__next__)
noise = np.random.default_rng(0).random(48000, np.float32)
for name, (arrays, features) in given["networks"].items():
    measure(name, len(features), partial(Lstm(arrays).process, features))
measure("Decimate by 6, 1,000 samples", 12, partial(Decimator(6).process, noise[:12000]))
measure("TPSW, a spectrum of 1,024 bins", 8, partial(tpsw, noise[:8192].reshape(8, -1), *tpsw_defaults(1024)))
forest = Forest(bundle.sonar.arrays)
measure("The shipped forest, one row", 1, partial(forest.predict, noise[None, : forest.features]))
measure("Audio to label, a second at 48 kHz", 1, partial(ShipIdentifier().process, noise, 48000))
for name, (model, feed, items) in given["peers"].items():
    measure(name, items, partial(onnx_session(model).run, None, feed))
