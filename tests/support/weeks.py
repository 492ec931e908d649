"""Days of traffic past a buoy in a harbour's approaches. Only the time around the passes is rendered."""

import csv
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from harbours import BUOY
from skerry.edge import load_bundle
from skerry.edge.box.recorder import Recorder
from skerry.edge.box.store import Owner
from skerry.edge.box.updater import Busy
from skerry.edge.reports import AcousticPassage
from skerry.edge.service.audio_channel import AudioChannel
from skerry.edge.service.clocks import BoxClock, SensorClock
from skerry.edge.service.lookout import AIS_MEMORY_S
from skerry.edge.service.settings import Settings
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge import AudioBlock, encode_audio
from skerry.firmware_bridge.sources.framed import FramedAudio
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.training.sonar.fleet import design_ship
from skerry.training.sonar.sea import Noise, Pass, Sea
from traffic import NOON, TYPE_CODES, Voyage, moored, news_of

RATE = 8000


class Scene(NamedTuple):
    """One stretch of audio, with the truth of it."""

    start_s: int
    seconds: int
    passes: list  # Of (Voyage, Pass).
    weather: list
    seed: int

    def blocks(self):
        sea = Sea([*(sound for _, sound in self.passes), *self.weather], self.seed)
        return sea.blocks(self.seconds, RATE, self.start_s)

    def levels_db(self, start_s, end_s):
        """Of each ship through this time, over the calm sea, with its MMSI or None."""
        times_s = np.arange(start_s, end_s)
        return [
            (sound.level_db + 10 * np.log10(np.mean((sound.closest_m / sound.range_m(times_s)) ** 2)), voyage.mmsi)
            for voyage, sound in self.passes
        ]


def one_pass(number, closest_s, closest_m=150, level_db=12, dark=False, name=None, speed=0.8, **more):
    ship = design_ship(f"visitor {number}")
    sound = Pass(ship, closest_s, level_db, closest_m, speed)
    about = {"name": name or f"SHIP {number}", "ship_type": list(TYPE_CODES)[number % 4], **more}
    return Voyage(None if dark else 219000100 + number, closest_s, closest_m, sound.m_per_s, **about), sound


def scene_of(passes, weather=(), seed=0):
    reaches_s = [(v.closest_s, 4 * v.closest_m / v.m_per_s + 30) for v, _ in passes]
    start_s, end_s = min(t - reach for t, reach in reaches_s), max(t + reach for t, reach in reaches_s)
    return Scene(int(start_s), int(end_s - start_s), list(passes), list(weather), seed)


def week(seed, ships=20, dark=4, visits=3, days=7, together=0.2):
    """The scenes, and all that AIS has. Ships pass at 100 to 500 m, and each pass's level is drawn afresh.

    Some scenes have two ships within three minutes, and some have rain or wind. A third of the ships report only
    every 30 s, and two share a name. Moored ships lie around, and others pass 3 to 9 km off, too faint to be heard.
    """
    rng = np.random.default_rng(seed)
    order, scenes = list(rng.permutation(np.repeat(np.arange(ships), visits))), []
    slots_s = rng.permutation(np.arange(1, days * 24)) * 3600.0

    def draw(number, closest_s):
        place = 100 * 5 ** rng.random(), rng.uniform(6, 20), number < dark
        about = {"bearing_deg": rng.uniform(0, 360), "every_s": 30 if number % 3 == 0 else 10, "span_s": (-900, 900)}
        name = "TWIN" if number >= ships - 2 else None
        return one_pass(int(number), closest_s, *place, name, rng.uniform(0.78, 0.82), **about)

    while order:
        closest_s = slots_s[len(scenes)] + rng.uniform(-600, 600)
        passes = [draw(order.pop(), closest_s)]
        if order and rng.random() < together and design_ship(f"visitor {order[-1]}") != passes[0][1].ship:
            passes.append(draw(order.pop(), closest_s + rng.uniform(0, 180)))
        weather = [Noise(rng.choice(["rain", "wind"]), rng.uniform(0, 8))] if rng.random() < 0.3 else []
        scenes.append(scene_of(passes, weather, seed * 1000 + len(scenes)))
    scenes += [empty_scene(int(start_s), seed) for start_s in slots_s[len(scenes) :][:days]]
    end_s = days * 86400
    others = [moored(-3600, end_s + 3600, 600 + 400 * i, 211000000 + i, bearing_deg=100 * i) for i in range(4)]
    for i, closest_s in enumerate(rng.uniform(0, end_s, 24 * days).tolist()):
        others.append(Voyage(311000000 + i, closest_s, rng.uniform(3000, 9000), 7, every_s=60, length_m=180))
    return sorted(scenes), [*(voyage for scene in scenes for voyage, _ in scene.passes), *others]


def empty_scene(start_s, seed=0):
    return Scene(start_s, 280, [], [], seed)


def live_through(state, scenes, voyages, teach=lambda *_: None):
    """Plays the scenes and AIS into a box's own channel and store, on a simulated clock. Gives the passages."""
    state.mkdir(exist_ok=True)
    usual, now, news = Settings(audio="a"), [0.0], deque(news_of(voyages))
    recorder = Recorder(
        state / "store.sqlite", int(usual.store_mb * 1e6), int(usual.captures_mb * 1e6), Owner("b", 20 * "a")
    )
    (writer := threading.Thread(target=recorder.run, daemon=True)).start()
    surroundings = Surroundings(position=BUOY, keep_s=AIS_MEMORY_S)
    clock = SensorClock(BoxClock(lambda: now[0], lambda: NOON + now[0]))
    source = FramedAudio(LinkHealth("audio"))
    channel = AudioChannel(source, load_bundle(), keeper=recorder, clock=clock, surroundings=surroundings, teach=teach)
    sequence, passages = count(), []
    for scene in scenes:
        pieces, reports = (piece for block in scene.blocks() for piece in block.reshape(-1, RATE // 8)), []
        for number, piece in enumerate(pieces, 8 * scene.start_s):
            now[0] = (number + 1) / 8
            while news and news[0][0] <= now[0]:
                surroundings.tell(*news.popleft()[::-1])
            reports += channel.feed(encode_audio(AudioBlock(piece, RATE, number * RATE // 8), next(sequence)))
        passages += [each for each in reports + channel.tick() + channel.tick() if isinstance(each, AcousticPassage)]
        with suppress(Busy), recorder.reading():  # So that clips which are minutes apart do not share a batch.
            pass
    recorder.close()
    writer.join()
    return passages


def heard_in(row, scenes):
    """The level and MMSI of each ship in a pulled clip, the loudest first."""
    start_s = float(row["sensor_s"])
    (scene,) = (scene for scene in scenes if 0 <= start_s - scene.start_s < scene.seconds)
    return sorted(scene.levels_db(start_s, start_s + 30), key=lambda ship: -ship[0])


def record(folder, scenes, recorder="buoy", ahead_s=0, file_s=10**6):
    """As a recorder would whose clock is ahead by so much."""
    folder.mkdir(exist_ok=True)
    for scene in scenes:
        audio = np.concatenate(list(scene.blocks()))
        for at_s in range(0, scene.seconds, file_s):
            when = datetime.fromtimestamp(NOON + scene.start_s + at_s + ahead_s, UTC)
            soundfile.write(
                folder / f"{recorder}_{when:%Y%m%d_%H%M%S}.wav", audio[at_s * RATE :][: file_s * RATE], RATE
            )


def table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))
