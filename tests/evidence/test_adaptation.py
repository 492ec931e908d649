"""What `skerry adapt` truly gains and costs, by labels that it never sees."""

import numpy as np
import pytest

import samples
import sites
from skerry.firmware_bridge import SkerryError
from skerry.training.radar.adaptation import adapt

PULSES = 20_000


def adapted(tmp_path, site, seeds, **settings):
    found = []
    for seed in seeds:
        (tmp_path / "site.csv").write_text(samples.table_text(site(PULSES, seed), "direct"))
        try:
            found.append(adapt(tmp_path / "site.csv", **settings))
        except SkerryError as error:
            assert "too few pseudo-labels" in str(error)
    true, elsewhere = (
        np.array([getattr(x, name) or (1, 1) for x in found]) for name in ("macro_f1", "simulated_macro_f1")
    )
    gains = true[:, 1] - true[:, 0]
    print(
        f"\n{site.__name__} {settings}: {len(seeds) - len(found)} of {len(seeds)} refused, "
        f"{sum(not x.kept_because for x in found)} changed, macro-F1 {true.mean(0).round(4)}, "
        f"least gain {gains.min():.4f}, elsewhere {elsewhere.mean(0).round(4)}"
    )
    return gains


@pytest.mark.parametrize("site", [sites.late_echoes, sites.main_beam_only])
def test_gains_outside_the_envelope(tmp_path, site):
    assert adapted(tmp_path, site, range(5000, 5010)).mean() > 0.2


@pytest.mark.parametrize("layers", ["head", "last"])
def test_fewer_layers_gain_too(tmp_path, layers):
    assert adapted(tmp_path, sites.late_echoes, range(5000, 5010), layers=layers).mean() > 0


def test_does_no_harm_inside_it(tmp_path):
    assert adapted(tmp_path, sites.inside_the_envelope, range(5000, 5500)).min() > -0.005
