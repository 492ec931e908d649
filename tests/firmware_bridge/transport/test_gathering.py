"""Each wait that should end early is given far longer than any busy machine needs."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from processes import PATIENCE_S, Pty
from skerry.firmware_bridge.transport.port import Patience, ReopeningPort

NEVER = 1 << 30


@pytest.fixture
def wired():
    with Pty() as pty:
        line, started = ReopeningPort(pty.name, 9600), time.monotonic()
        line.open()
        yield pty, line
        line.close()
    assert time.monotonic() - started < PATIENCE_S / 2


@pytest.mark.parametrize(
    ("patience", "ends"), [(Patience(enough_bytes=9), b""), (Patience(), b"\r\n"), (Patience(enough_bytes=4), b"b\n")]
)
def test_dribs_are_joined_until_there_is_enough_and_the_line_has_ended(wired, patience, ends):
    pty, line = wired
    with ThreadPoolExecutor() as pool:
        gathered = pool.submit(line.gather, PATIENCE_S, patience, ends)
        for drib in (b"a", b"cde", b"fgh", b"i\n"):
            pty.write(drib)
            time.sleep(0.005)
    assert gathered.result()[0] == b"acdefghi\n"


@pytest.mark.parametrize("limit", ["hold_s", "quiet_s"])
def test_bytes_wait_no_longer_than_the_patience_and_keep_their_age(wired, limit):
    pty, line = wired
    pty.write(b"abc")
    data, age_s = line.gather(PATIENCE_S, Patience(**{limit: 0.05}, enough_bytes=NEVER))
    assert data == b"abc"
    assert age_s > 0.049


def test_waking_ends_one_wait_and_loses_nothing(wired):
    pty, line = wired
    threading.Timer(0.02, line.wake).start()
    assert line.gather(PATIENCE_S)[0] == b""
    pty.write(b"abc")
    assert line.gather(PATIENCE_S)[0] == b"abc"


def test_more_than_it_has_room_for_comes_in_parts(wired):
    pty, line = wired
    sent, heard = bytes(range(256)) * 512, b""
    threading.Thread(target=pty.write, args=[sent]).start()
    while len(heard) < len(sent):
        heard += line.gather(PATIENCE_S, Patience(quiet_s=0.05, enough_bytes=NEVER))[0]
    assert heard == sent


@pytest.mark.parametrize("end", ["unplug", "close"])
def test_a_port_that_goes_ends_the_wait(wired, end):
    pty, line = wired
    (ending := threading.Timer(0.02, pty.unplug if end == "unplug" else line.close)).start()
    while line.connected:
        assert line.gather(PATIENCE_S)[0] == b""
    ending.join()
    assert end == "close" or line.problem.startswith(f"lost port {pty.name}")
