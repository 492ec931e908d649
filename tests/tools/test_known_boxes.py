"""Who is on the other end: real boxes on real pseudo-terminals, and the host's memory of them."""

import json
import os
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

import samples
from boxes import WiredBox
from processes import COMMAND, PATIENCE_S, Pty, skerry, until
from skerry.edge import load_bundle
from skerry.firmware_bridge import Frame, FrameDecoder, SkerryError
from skerry.firmware_bridge.wire.framing import encode_frame
from skerry.tools.remote.known_boxes import KnownBoxes
from skerry.tools.remote.locking import locked
from skerry.tools.remote.session import RemoteBox, Session

NORTH, SOUTH, POSER = RemoteBox("north", "a" * 20), RemoteBox("south", "b" * 20), RemoteBox("north", "c" * 20)
USB, ADDRESS = "COM3", "socket://127.0.0.1:7000"


def test_one_serial_port_serves_many_boxes_and_each_change_is_told():
    meet = KnownBoxes().meet
    assert "is new to this host" in meet(USB, NORTH)
    assert meet(USB, NORTH) is meet("COM4", NORTH) is None
    assert "now remembered; it is not the box that last answered here, north" in meet(USB, SOUTH)
    assert meet(USB, NORTH) == f"{NORTH} is not the box that last answered here, south"
    assert "was called north" in meet(USB, NORTH._replace(name="west"))
    assert "is new" in meet("COM5", POSER)  # The name is free again.


@pytest.mark.parametrize(("port", "second"), [(USB, POSER), (ADDRESS, SOUTH)], ids=["name", "address"])
def test_another_key_is_refused_until_it_is_accepted(port, second):
    KnownBoxes().meet(port, NORTH)
    for accepted in ([], [NORTH.id]):
        with pytest.raises(SkerryError, match=f"--accept {second.id}"):
            KnownBoxes(accepted=accepted).meet(port, second)
    assert KnownBoxes(accepted=[second.id]).meet(port, second)
    assert KnownBoxes().meet(port, second) is None


def test_a_known_box_cannot_take_anothers_name():
    for box in (NORTH, SOUTH):
        KnownBoxes().meet(USB, box)
    with pytest.raises(SkerryError, match="key of north has changed"):
        KnownBoxes().meet(USB, SOUTH._replace(name="north"))


def test_a_box_that_was_not_asked_for_is_refused_and_not_remembered(known_boxes):
    with pytest.raises(SkerryError, match="answered, and not north"):
        KnownBoxes(["north"]).meet(USB, SOUTH)
    assert not known_boxes.exists()
    assert KnownBoxes([SOUTH.id]).meet(USB, SOUTH)


def test_writers_at_once_lose_no_box(known_boxes):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: KnownBoxes().meet(f"COM{n}", RemoteBox(f"b{n}", f"{n:020}")), range(16)))
    assert len(json.loads(known_boxes.read_text())["boxes"]) == 16


def test_a_stuck_command_is_not_waited_for_without_end(known_boxes, monkeypatch):
    monkeypatch.setattr("skerry.tools.remote.known_boxes.LOCK_S", 0.1)
    KnownBoxes().meet(USB, NORTH)
    with locked(f"{known_boxes}.lock"), pytest.raises(SkerryError, match="another command has held"):
        KnownBoxes().meet(USB, NORTH)


@pytest.mark.parametrize(("text", "cause"), [("{", "is damaged"), ('{"format": 2}', "newer version")])
def test_a_file_that_cannot_be_read_is_not_taken_for_an_empty_one(known_boxes, text, cause):
    known_boxes.write_text(text)
    with pytest.raises(SkerryError, match=cause):
        KnownBoxes().meet(USB, NORTH)
    assert known_boxes.read_text() == text


def test_a_box_is_known_after_a_restart_and_a_copy_or_a_poser_is_not_taken_for_it(tmp_path):
    with WiredBox(tmp_path, "--name", "Måløy 1").start() as box:
        first = skerry("status", "--port", box.port)
        assert "box: Måløy 1 (id" in first.stdout
        assert "is new to this host" in first.stderr
        box.kill()
        assert not box.start().do("trust", "--box", "Måløy 1").stderr
        box.kill()

        box.options += ["--state", shutil.copytree(box.state, tmp_path / "copy")]
        assert "not the box that last answered here, Måløy 1" in box.start().do("trust").stderr
        box.kill()

        box.options += ["--state", tmp_path / "fresh"]
        said = box.start().do("flash", box.saved(samples.other_bundle()), status=1).stderr
        assert "the key of Måløy 1 has changed" in said
        assert not (tmp_path / "fresh/upload").exists()
        skerry("status", "--port", box.port, "--accept", said.split()[-1])
        assert box.status()["box_id"] == said.split()[-1]


@pytest.mark.parametrize(
    ("greeting", "cause"),
    [({"challenge": b"c" * 32}, "older Skerry"), ({"offer": b"c" * 32, "proof": b"p" * 200}, "does not hold")],
    ids=["protocol 1", "no proof"],
)
def test_a_box_that_proves_nothing_is_sent_nothing(greeting, cause):
    def answer():
        decoder = FrameDecoder()
        while not (frames := decoder.feed(os.read(line.end, 4096))):
            pass
        line.write(
            encode_frame(Frame(17, frames[0].sequence, msgspec.msgpack.encode({"type": "Greeting", **greeting})))
        )

    with Pty() as line, ThreadPoolExecutor() as pool, Session(line.name, 921600, None, 30, pytest.fail) as session:
        pool.submit(answer)
        with pytest.raises(SkerryError, match=cause):
            session.status()


def test_ctrl_c_says_that_the_trial_goes_on_and_a_full_disk_does_not_stop_a_rollback(tmp_path):
    new = samples.other_bundle()
    with WiredBox(tmp_path).start() as box:
        command = [*COMMAND, *box.arguments("flash", box.saved(new))]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as flash:
            until((box.state / "box.json").exists)
            flash.send_signal(signal.SIGINT)
            said = flash.communicate(timeout=PATIENCE_S)[1]
        assert "will make it active if it passes" in said
        assert "Aborted" not in said
        until(lambda: box.status()["bundle"] == new.id)

        resource.prlimit(box.service.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        box.do("rollback")
        box.kill()
        assert box.start().service.ready["bundle"] == load_bundle().id


def heed_ctrl_c():
    """A test run in the background ignores it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
