"""Remakes the pictures beside this file, from simulation, with the code that draws a report: all, or those named.

The picture of the page needs what the tests need: Chromium and its driver.
"""

import io
import sys
import tempfile
from contextlib import chdir
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from PIL import Image

from skerry.edge import PulseSorter, Site
from skerry.edge.radar.geometry import position
from skerry.edge.tracking import recorded
from skerry.edge.tracking.geodesy import KNOT_MPS, to_global
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge.nmea.ais import AisPosition, AisStatic
from skerry.firmware_bridge.progress import silent
from skerry.tools.report.audio import draw_lofargram, timeline_of
from skerry.tools.report.drawing import BLUE, FAINT, GREY, RED, styled
from skerry.tools.report.plan import draw_plan
from skerry.tools.report.pulses import TableOptions
from skerry.tools.report.radar_log import RadarLog
from skerry.tools.report.sources import make_report
from skerry.training.radar.harbour import Harbour, simulate_harbour
from skerry.training.radar.scenes import Errors, Radar, Scene
from skerry.training.sonar.fleet import FLEET, Passage, simulate_ship
from skerry.training.sonar.lofargram import lofargram

HERE = Path(__file__).resolve().parent
BUOY = 60.4, -1.1
RATE_HZ = 8000


def plan(rng: np.random.Generator) -> Figure:
    ships = position(np.array([3000, 5000, 6500, 4200, 7200, 2400]), np.array([120, 200, 340, 15, 150, 305]))
    knots, courses_deg = np.array([0, 14, 0, 11, 0, 18]), np.array([0, 290, 0, 130, 0, 200])
    radars = Radar(8000, 50), Radar(6000, 255, (1310, 1420), rf_mhz=9414)
    errors = Errors(loss=0.2, doa_deg=5, pa_db=2, toa_us=0.2, rf_mhz=0.5, pw_share=0.03)
    scenes = [Scene(radar, ships, np.linspace(12, 25, len(ships)), errors=errors) for radar in radars]
    heard = simulate_harbour(Harbour(scenes, position(knots * KNOT_MPS, courses_deg)), 40, rng)

    surroundings = Surroundings([Site.at(radar.range_m, radar.bearing_deg) for radar in radars], position=BUOY)
    latitudes, longitudes = to_global(BUOY, ships)
    for i, name in enumerate(["SIM COASTER", "SIM FERRY", "SIM TANKER", "SIM TUG"]):  # The rest carry no AIS.
        place = float(latitudes[i]), float(longitudes[i])
        surroundings.tell(AisPosition(i + 1, *place, float(courses_deg[i]), float(knots[i])), 0)
        surroundings.tell(AisStatic(i + 1, name), 0)
    log = RadarLog()
    for finding in recorded.with_ships(
        recorded.locate([heard.unlabelled()], PulseSorter(), surroundings), surroundings
    ):
        log.add(finding)
    return draw_plan(*log.plan())


def three_ships(rng: np.random.Generator) -> Figure:
    passage = Passage(closest_m=300, closest_at_s=30)
    sound = np.concatenate([simulate_ship(FLEET[i], passage, 60, RATE_HZ, rng) for i in (3, 10, 8)])
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file.name, sound, RATE_HZ)
        gram = lofargram(file.name)
    return draw_lofargram(gram, timeline_of(gram), panel_inches=2.6)


def flow(_rng: np.random.Generator) -> Figure:
    figure = Figure(figsize=(9, 2.9), layout="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 90), ylim=(0, 29), frame_on=False, xticks=[], yticks=[])
    half_width, half_height = 7.2, 3.3
    boxes = {
        "Radar pulses": (8, 24.5, GREY, "a receiver or a table"),
        "NMEA": (8, 14.5, GREY, "AIS, GPS and compass"),
        "Audio": (8, 4.5, GREY, "a hydrophone or files"),
        "Sorted pulses": (26.5, 24.5, BLUE, "whose, direct or echo"),
        "Windows": (26.5, 4.5, BLUE, "a vessel, and which"),
        "Radars, contacts": (45, 24.5, BLUE, "range and bearing"),
        "Ships in AIS": (45, 14.5, BLUE, "name and track"),
        "Passages": (45, 4.5, BLUE, "closest time, name"),
        "Visits": (63.5, 14.5, RED, "which, when, where,\nand on AIS or dark"),
        "Live": (82, 24.5, GREY, "screen or JSON lines"),
        "Stored": (82, 14.5, GREY, "pull, vessels, report"),
        "Uplink": (82, 4.5, GREY, "satellite or LoRa"),
    }
    for title, (x, y, colour, detail) in boxes.items():
        corner, size = (x - half_width, y - half_height), (2 * half_width, 2 * half_height)
        axes.add_patch(FancyBboxPatch(corner, *size, "round,pad=0,rounding_size=0.8", fc=(colour, 0.09), ec=colour))
        rise = 0.6 * detail.count("\n")
        axes.text(x, y + 1.1 + rise, title, ha="center", va="center", size=9.5, weight="bold")
        axes.text(x, y - 0.5 + rise, detail, ha="center", va="top", size=8.2, color=FAINT)

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": FAINT, "shrinkA": 1, "shrinkB": 0})

    for route in [
        ("Radar pulses", "Sorted pulses", "Radars, contacts", "Visits", "Live"),
        ("NMEA", "Ships in AIS", "Visits", "Stored"),
        ("Audio", "Windows", "Passages", "Visits", "Uplink"),
    ]:
        for (x, y, *_), (next_x, next_y, *_) in pairwise(boxes[title] for title in route):
            inset = (next_y - y) / 5  # Keeps a slanting arrow clear of a level one.
            arrow((x + half_width, y + inset), (next_x - half_width, next_y - inset))
    x, y, *_ = boxes["Ships in AIS"]
    for side in (1, -1):
        arrow((x, y + side * half_height), (x, y + side * (10 - half_height)))
    return figure


def page() -> bytes:
    sys.path.append(str(HERE.parents[1] / "tests" / "support"))
    from browsers import chromium
    from pulls import write_pull

    with tempfile.TemporaryDirectory() as folder, chdir(folder), chromium(folder) as browser:
        write_pull("simulated", visits=70, days=5)
        Path("page.html").write_bytes(make_report([Path("simulated")], None, None, TableOptions(), silent))
        browser.open("page.html", (1240, 1500))
        browser.press("a", "a", "x", "a", "a", "a", "c", "Grey trawler\n", "k")
        return browser.driver.find_element("id", "work").screenshot_as_png


def save(name: str, png: bytes, method: Image.Quantize = Image.Quantize.FASTOCTREE) -> None:
    picture = Image.open(io.BytesIO(png)).convert("RGB").quantize(256, method)  # A third of the size.
    picture.save(HERE / f"{name}.png", optimize=True)


with styled():
    for name, draw in [("plan", plan), ("lofargram", three_ships), ("flow", flow)]:
        if name in (sys.argv[1:] or [name]):
            draw(np.random.default_rng(0)).savefig(content := io.BytesIO(), dpi=120)
            save(name, content.getvalue())
if "page" in (sys.argv[1:] or ["page"]):
    save("page", page(), Image.Quantize.MEDIANCUT)  # It keeps the pale greys apart.
