import numpy as np
import pytest

from skerry.training.radar.envelope import random_scene
from skerry.training.radar.scenes import CLEAN, WORST, Antenna, Radar, Scene, simulate


def rng():
    return np.random.default_rng(0)


def test_an_echo_has_the_delay_bearing_and_power_of_its_geometry():
    # The radar is 4 km north and the scatterer 3 km east, so the echo travels 5 + 3 km.
    scene = Scene(Radar(range_m=4000, bearing_deg=0), np.array([3000j]), np.array([20.0]))
    direct, echo, following = simulate(scene, 3, rng())
    assert echo["toa_ns"] - direct["toa_ns"] == pytest.approx(4000 / 0.299792458, abs=1)
    assert following["toa_ns"] - direct["toa_ns"] == 1_000_000
    assert (direct["direct"], echo["direct"], direct["doa_deg"], echo["doa_deg"]) == (1, 0, 0, 90)
    path_loss_db = 32.45 + 20 * np.log10(4 * 9410)
    assert (direct["pa_dbm"], echo["pa_dbm"]) == pytest.approx((100 - path_loss_db, 80 - path_loss_db), abs=0.01)


def test_a_turning_beam_lets_an_echo_beat_the_direct_pulse():
    radar = Radar(range_m=4000, bearing_deg=0, antenna=Antenna(rpm=30, beam_deg=2))
    direct, echo = simulate(Scene(radar, np.array([3000j]), np.array([20.0])), 4000, rng()).reshape(-1, 2).T
    assert direct["toa_ns"][direct["pa_dbm"].argmax()] == pytest.approx(1e9, abs=2e6)  # Half a turn.
    assert (direct["pa_dbm"] > direct["pa_dbm"].max() - 3).sum() == pytest.approx(2000 * 2 / 360, abs=1)
    assert (echo["pa_dbm"] - direct["pa_dbm"]).max() == pytest.approx(10, abs=0.1)


def test_errors_have_their_stated_size():
    pulses = simulate(Scene(Radar(bearing_deg=180), errors=WORST), 20000, rng())
    assert pulses["toa_ns"][-1] == pytest.approx(40000e6, rel=0.02)
    spreads = [pulses[name].std() for name in ("doa_deg", "pa_dbm", "rf_mhz", "pw_us")]
    assert [*spreads, ((pulses["toa_ns"] + 500_000) % 1_000_000).std()] == pytest.approx(
        [20, 8, 5, 0.1, 1000], rel=0.03
    )


def test_random_scenes_reach_the_edges_of_the_envelope():
    source = rng()
    scenes = [random_scene(source, CLEAN) for _ in range(1500)]
    turning = [scene.radar.antenna for scene in scenes if scene.radar.antenna and scene.radar.antenna.rpm]
    for values, low, high in [
        ([len(scene.scatterers) for scene in scenes], 0, 30),
        ([s.radar.intervals_us[0] for s in scenes if len(s.radar.intervals_us) == 1], 200, 4000),
        ([scene.radar.pw_us for scene in scenes], 0.05, 50),
        ([antenna.rpm for antenna in turning], 12, 60),
        ([antenna.beam_deg for antenna in turning], 1, 6),
    ]:
        assert (min(values), max(values)) == pytest.approx((low, high), rel=0.05)
