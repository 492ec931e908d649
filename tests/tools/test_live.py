import os
import select
import subprocess
from dataclasses import replace

import msgspec

import samples
from processes import COMMAND, PATIENCE_S, Pty
from skerry.edge import load_bundle


def test_a_terminal_gets_the_live_view_and_a_label_stays_text(tmp_path):
    shipped = load_bundle()
    labels = tuple(f"[red]{label}\x1b[2J" for label in shipped.sonar.card.labels)
    card = msgspec.structs.replace(shipped.sonar.card, labels=labels)
    replace(shipped, sonar=replace(shipped.sonar, card=card)).save(tmp_path / "odd.skerry")

    with Pty() as radar, Pty() as hydrophone, Pty() as terminal, open(terminal.name, "wb") as screen:  # noqa: PTH123
        options = ["--pulses", radar.name, "--audio", hydrophone.name, "--bundle", tmp_path / "odd.skerry"]
        settings = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "40"}
        service = subprocess.Popen([*COMMAND, "run", *options, "--emitter=8000,50"], stdout=screen, env=settings)
        seen = bytearray()

        def wait_for(text):
            for _ in range(4000):
                if text in seen:
                    return
                assert select.select([terminal.end], [], [], PATIENCE_S)[0]
                seen.extend(os.read(terminal.end, 1 << 16))
            raise AssertionError(f"{text} was never shown")

        try:
            wait_for(b"Skerry: bundle")
            hydrophone.write(samples.audio_bytes(3, 2))
            radar.write(samples.pulse_bytes(samples.pulses(8000)))
            wait_for(rb"Hearing [red]sim-ferry\x1b[2J")
            wait_for(b"Contact, of 3")
        finally:
            service.kill()
            service.wait()
    assert b'"type"' not in seen
    assert b"\x1b[2J" not in seen
