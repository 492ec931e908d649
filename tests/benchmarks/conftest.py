"""`make bench`: times each kernel beside its peers, on one thread and in one run, and prints the ratios."""

import os
from collections import defaultdict

import pytest

from skerry.kernels import vector_path

os.environ["OMP_NUM_THREADS"] = "1"
RACES = defaultdict(dict)


@pytest.fixture
def race(benchmark):
    """Enter one runner in a race. Its time is the median of its calls, divided by the items in a call."""

    def enter(name, runner, call, items):
        benchmark.group = name
        call()
        benchmark(call)
        RACES[name][runner] = benchmark.stats.stats.median / items

    return enter


def pytest_terminal_summary(terminalreporter):
    say = terminalreporter.write_line
    say(f"\nVector path {vector_path()}. Times are microseconds an item.\n")
    say("| Work | Skerry | Fastest peer | Ratio | Other peers |\n|---|--:|---|--:|---|")
    for name, times in RACES.items():
        peers = sorted((seconds, runner) for runner, seconds in times.items() if runner != "skerry")
        if peers and "skerry" in times:
            best, *rest = (f"{runner} {1e6 * seconds:.3g}" for seconds, runner in peers)
            ratio = peers[0][0] / times["skerry"]
            say(f"| {name} | {1e6 * times['skerry']:.3g} | {best} | {ratio:.1f}x | {', '.join(rest)} |")
