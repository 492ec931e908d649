"""`make bench-arm`: qemu lists the instructions that a call executes, and llvm-mca counts their cycles on a core.

That is a core whose caches never miss and whose branches are always foreseen. No real core is as fast.
"""

import os
import pickle
import re
import subprocess
import sys
from collections import Counter
from itertools import chain, islice
from pathlib import Path

import numpy as np

import pulse_loads
import samples
from peers import papers_network, streaming_lstms
from skerry.firmware_bridge.wire.playback import pulse_frames
from skerry.kernels.radar.features import FRAME_FEATURES
from skerry.training.radar.job import UNITS
from skerry.training.radar.network import HEAD_WIDTHS

WORK = Path(__file__).parents[2] / "build/arm"
# For each core: the emulated one with the same instructions, and the vector multiplies that it can start in a cycle.
CORES = {"cortex-a53": ("cortex-a53", 1), "neoverse-n1": ("cortex-a76", 2)}
MULTIPLY = re.compile(r"(smull2?|smlal2?|sdot|fmla|fmul)\s+v")
LAPS = 100
STRETCHES, STRETCH = 2000, 250  # So many runs of so many instructions stand for a longer trace.


def inputs():
    rng, networks, peers = np.random.default_rng(0), {}, {}
    for units, block in [(UNITS, 64), (128, 16)]:
        name, arrays = (
            f"LSTM of {units} units, a pulse",
            samples.random_network(len(FRAME_FEATURES), units, heads=HEAD_WIDTHS),
        )
        networks[name] = arrays, rng.normal(size=(block, len(FRAME_FEATURES))).astype(np.float32)
        models, feed = streaming_lstms(arrays, rng.normal(size=(256, len(FRAME_FEATURES))).astype(np.float32))
        peers |= {f"{name}: {form}": (model, feed, 256) for form, model in models.items()}
    peers["The paper's network, a pulse: onnxruntime int8"] = *papers_network(16), 16
    heard = {
        "six turning radars": pulse_frames(pulse_loads.six_turning_radars(4)),
        "the same in packed frames": pulse_frames(pulse_loads.six_turning_radars(4), packed=True),
        "every pulse doubtful": pulse_frames(pulse_loads.all_doubtful(1)),
    }
    streams = {
        f"Frame to labels, a pulse, {name}": [(items, data) for _, items, data in frames]
        for name, frames in heard.items()
    }
    return {"networks": networks, "peers": peers, "streams": streams}


def traces(cpu):
    """For each job: its name, its items, and the blocks of machine words that it executed, in order."""
    guest = [WORK / cpu / "python", Path(__file__).with_name("arm_guest.py"), WORK / "inputs.pickle"]
    settings = {"PYTHONPATH": str(WORK / "site"), "QEMU_LOG": "in_asm,exec,nochain", "OPENBLAS_NUM_THREADS": "1"}
    # Most of the log is Python starting up. awk keeps only the code from that part.
    keep = "/^BEGIN/ { on = 1 } on || /^(IN:|0x)/; /^END/ { on = 0 }"
    with (
        subprocess.Popen(guest, env=os.environ | settings, stderr=subprocess.PIPE) as qemu,
        subprocess.Popen(["awk", keep], stdin=qemu.stderr, stdout=subprocess.PIPE, text=True) as log,
    ):
        blocks, words, executed = {}, None, []
        for line in log.stdout:
            if line.startswith("Trace"):
                executed.append(blocks[int(line.split("/")[1], 16)])
            elif line.startswith("IN:"):
                words = None
            elif line.startswith("0x"):
                address, word = line.split()[:2]
                if words is None:
                    words = blocks[int(address[:-1], 16)] = []
                words.append(word)
            elif line.startswith("BEGIN"):
                (_, items, name), executed = line.strip().split(" ", 2), []
            elif line.startswith("END"):
                yield name, int(items), executed
    assert qemu.returncode == 0


def sampled(executed):
    """The words of a trace. llvm-mca takes minutes over a long one, which gives stretches from all through it."""
    ends = np.cumsum([len(block) for block in executed])
    if ends[-1] <= STRETCHES * STRETCH:
        return [word for block in executed for word in block]
    words = []
    for start in np.linspace(0, ends[-1] - STRETCH, STRETCHES, dtype=int):
        first = np.searchsorted(ends, start, "right")
        skipped = start - ends[first] + len(executed[first])
        words += islice(chain.from_iterable(executed[first : first + STRETCH]), skipped, skipped + STRETCH)
    return words


def llvm(tool, text, *options):
    command = [f"llvm-{tool}-19", *options, "-mattr=+v8.5a,+dotprod,+crypto"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def assembly(words):
    distinct = list(set(words))
    listing = llvm(
        "mc",
        "\n".join(f"0x{bytes.fromhex(w)[::-1].hex(' ').replace(' ', ' 0x')}" for w in distinct),
        "--disassemble",
        "-triple=aarch64",
    )
    lines = [line.strip() for line in listing.splitlines() if line.strip() and ".text" not in line]
    # llvm-mca charges 100 cycles for a call, whose body is in the trace already.
    text = dict(zip(distinct, (re.sub(r"^bl(r?)\s", r"b\1 ", line) for line in lines), strict=True))
    return [text[word] for word in words]


def cycles(lines, core, laps=1):
    options = f"-mcpu={core}", f"-iterations={laps}", "-all-views=false", "-summary-view"
    found = llvm("mca", "\n".join(lines), "-mtriple=aarch64", "-skip-unsupported-instructions=any", *options)
    return int(re.search(r"Total Cycles:\s+(\d+)", found)[1]) / laps


def hot_loop(executed, core):
    """The block that executes the most multiplies, beside the cycles that those alone would take."""
    blocks = {tuple(block): None for block in executed}
    text = iter(assembly([word for block in blocks for word in block]))
    blocks = {block: [next(text) for _ in block] for block in blocks}
    multiplies = {block: sum(bool(MULTIPLY.match(line)) for line in lines) for block, lines in blocks.items()}
    runs = Counter(map(tuple, executed))
    hottest = max(runs, key=lambda block: runs[block] * multiplies[block])
    taken, limit = cycles(blocks[hottest], core, LAPS), multiplies[hottest] / CORES[core][1]
    return f"{taken:.1f} against {limit:g}: {limit / taken:.0%}"


if __name__ == "__main__":
    (WORK / "inputs.pickle").write_bytes(pickle.dumps(inputs()))
    for core in sys.argv[1:] or CORES:
        print(
            f"\n| On {core} | Instructions | Cycles | Hot loop's cycles, against its multiplies' |\n|---|--:|--:|--:|"
        )
        for name, items, executed in traces(CORES[core][0]):
            instructions = sum(map(len, executed)) / items
            cells = [name, f"{instructions:,.0f}", "", ""]
            if "onnxruntime" not in name:
                words = sampled(executed)
                cells[2] = f"{instructions * cycles(assembly(words), core) / len(words):,.0f}"
                cells[3] = hot_loop(executed, core) if name.startswith(("LSTM", "Decimate")) else ""
            print(f"| {' | '.join(cells)} |", flush=True)
