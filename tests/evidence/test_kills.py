"""200 real SIGKILLs of a box, at random moments of flashing, rolling back and running."""

import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing

import numpy as np

import samples
from boxes import WiredBox
from processes import COMMAND, Cable

KILLS = 200
AUDIO, PULSES = samples.audio_bytes(3, 1), samples.pulse_bytes(samples.pulses(2100))


def stored_ships(box):
    with closing(sqlite3.connect(f"file:{box.state}/store.sqlite?mode=ro", uri=True)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return db.execute("SELECT count(*) FROM results WHERE report LIKE '%\"ship\"%'").fetchone()[0]


def timed_flash(box, bundle):
    """The kills are spread over this time, so that they reach every stage on a slow machine too."""
    start = time.monotonic()
    box.do("flash", box.saved(bundle))
    return time.monotonic() - start


def test_no_kill_bricks_the_box_or_loses_a_result_older_than_a_second(tmp_path):
    rng, moments, safe_ships = np.random.default_rng(0), Counter(), 0
    with WiredBox(tmp_path, cable=Cable(baud=4_000_000)) as box:
        flash_s = timed_flash(box.start(), first := samples.other_bundle())
        allowed = {first.id}
        box.kill()
        for kill in range(KILLS):
            status = box.start().status()
            active, previous, ships = status["bundle"], status["previous_bundle"], stored_ships(box)
            assert active in allowed
            assert ships >= safe_ships
            box.hydrophone.write(AUDIO)
            box.radar.write(PULSES)
            assert box.service.wait_for("ship")["label"].lower() == "sim-ferry"
            heard_at = time.monotonic()

            new, rolling_back = samples.other_bundle(f"number {kill}"), previous and kill % 5 == 0
            allowed = {active, previous if rolling_back else new.id}
            arguments = box.arguments("rollback") if rolling_back else box.arguments("flash", box.saved(new))
            with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as host:
                time.sleep(flash_s * rng.uniform(0.05, 0.4 if kill % 2 else 1.3))
                finished, safe_ships = host.poll() == 0, ships + (time.monotonic() - heard_at > 1)
                box.kill()
                host.kill()
            record = box.state / "box.json"
            in_trial = record.exists() and '"state":"trial"' in record.read_text()
            moments["running" if finished else "rollback" if rolling_back else "trial" if in_trial else "transfer"] += 1
            allowed -= {active} if finished else set()
        box.start().do("flash", box.saved(samples.other_bundle("last")))
        assert not box.status()["problems"]
    assert not list(box.state.glob("*damaged*"))
    print(f"\n{KILLS} kills, during: {dict(moments)}")
