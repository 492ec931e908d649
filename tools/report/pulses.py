"""The page for a pulse table: what a box would have made of it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skerry.edge import PulseSorter
from skerry.edge.bundle import Bundle
from skerry.edge.radar.tally import PulseTally
from skerry.firmware_bridge import SkerryError
from skerry.firmware_bridge.progress import Progress
from skerry.firmware_bridge.time_order import stream_pulses
from skerry.kernels.arrays import NO_EMITTER
from skerry.tools.report.bearings import STRAY
from skerry.tools.report.page import Section
from skerry.tools.report.watch import Watch


def pulses_section(path: Path, bundle: Bundle, columns: Sequence[str], progress: Progress) -> Section:
    watch, sorter, tally = Watch(), PulseSorter(bundle), PulseTally(bundle.id)
    start_ns = None
    for pulses in stream_pulses(path, columns, progress):
        start_ns = pulses["toa_ns"][0] if start_ns is None else start_ns
        found = sorter.process(pulses)
        pulses["emitter"] = found["emitter"]
        paths = np.where(found["emitter"] == NO_EMITTER, STRAY, found["direct"])
        watch.radar.pulses.add((pulses["toa_ns"] - start_ns) / 1e9, pulses["doa_deg"], paths)
        for report in [*tally.add(pulses, found["direct"]), *tally.summarise()]:
            watch.add(report)
    if start_ns is None:
        raise SkerryError(f"{path} holds no pulses")
    section = Section("A pulse table", f"{path}, sorted with bundle {bundle.id}")
    watch.show(section)
    return section
