"""The plots and the signature of one radar's pulses in plain numpy, as oracles. The kernels give the reasons."""

from functools import partial

import numpy as np

from skerry.edge.radar.looks import Plots
from skerry.edge.radar.signature import Signature
from skerry.kernels.angles import turn_deg
from skerry.kernels.arrays import joined
from skerry.kernels.radar.echoes import BEARING, DELAY, LAG, PLOT, UNKNOWN, clusters_of

SURE = 0.7
FEWEST_DIRECT = 6
MAX_PLOTS = 256
LEAST_SIGMA = np.array([0.05, 0.02])
WIDEST_SIGMA_US = 2.0
NEIGHBOURS = np.array([0.01, 0.03])
FLASH_DEG = 8
SIDE_DEG, WHOLE_SIDE = 2.5, 0.7
RUN = 12
YAW_DEG, WOBBLE_DEG = 0.22, 0.13
LEAST_LAG_DEG = 0.02
STRAY_DEG = 0.8
SAME_DEG = 0.11
BINARY_STEPS_DEG = 360 / 2 ** np.arange(3, 8)
SAMPLE = 2048
LONGEST_STAGGER = 12
STEADY = 0.001
TIMING_US = 0.3


def make_plots(pulses, earlier=None, beam=None):
    start_s = pulses["toa_ns"][0] / 1e9
    toa_ns, doa_deg = pulses["toa_ns"] - pulses["toa_ns"][0], pulses["doa_deg"].astype(float)
    direct = np.flatnonzero(pulses["p_direct"] >= SURE)
    if len(direct) < FEWEST_DIRECT:
        return None
    step_deg = _bearing_step(doa_deg, direct)
    bearing_deg, sigma_deg = _direct_bearing(doa_deg[direct[:: len(direct) // 256 + 1]])
    sigma_deg = _blended(sigma_deg, len(direct), earlier[0] if earlier is not None else 2 * sigma_deg)
    sigma_deg = max(sigma_deg, 0.6 * step_deg) if step_deg < 360 else sigma_deg
    off_deg = turn_deg(doa_deg[direct] - bearing_deg)
    on_bearing = np.abs(off_deg) < 3.5 * sigma_deg
    direct, off_deg = direct[on_bearing], off_deg[on_bearing]
    if len(direct) < FEWEST_DIRECT or not (timed := _time_echoes(pulses, toa_ns, direct)):
        return None
    rows, parents, kept = timed
    direct, off_deg = direct[kept], off_deg[kept]
    delay_ns = toa_ns[rows] - toa_ns[parents]
    widest_us = _widest_us(toa_ns[rows], delay_ns, toa_ns[direct]) if beam else WIDEST_SIGMA_US
    order = np.argsort(delay_ns, kind="stable")
    rows, parents, time_s = rows[order], parents[order].astype(np.int32), toa_ns / 1e9
    echoes = (
        turn_deg(doa_deg[rows]).astype(np.float32),
        (delay_ns[order] / 1e3).astype(np.float32),
        pulses["pa_dbm"][rows],
    )
    search = partial(clusters_of, *echoes, parents, time_s, beam[1] * FLASH_DEG / 360 if beam else 0)
    tick_us = np.gcd.reduce(np.append(toa_ns[:64], 1000)) / 1e3
    clusters, sigma = _gather(
        search, np.array([sigma_deg, max(LEAST_SIGMA[1], tick_us / 2)]), widest_us + 2 * tick_us * bool(beam), earlier
    )
    step_error_deg = _step_error_deg(step_deg, off_deg, clusters)
    clusters = clusters.take(np.argsort(-clusters["echoes"], kind="stable")[:MAX_PLOTS])
    line = (bearing_deg + off_deg.mean(), off_deg.var(), time_s[direct].mean(), len(direct))
    plots = _plots(clusters, *line, sigma)
    if beam:
        _add_lags(plots[1:], clusters, beam[0] - start_s, beam[1], time_s[direct])
    plots["time_s"] += start_s
    since_s = time_s[direct] - line[2]
    swing_deg_s = float(since_s @ off_deg / (since_s @ since_s + 1))
    return Plots(plots, sigma, step_error_deg, swing_deg_s, beam is not None)


def _time_echoes(pulses, toa_ns, direct):
    leaders = frame_leaders(pulses["pw_us"][direct])
    intervals_ns = np.diff(toa_ns[direct if leaders is None else direct[leaders]])
    if not len(intervals_ns):
        return None
    too_soon = intervals_ns <= quantile(intervals_ns, 0.75 if leaders is None else 0.4) // 5
    if too_soon.all():
        return None
    kept = np.append(True, ~too_soon) if leaders is None else np.ones(len(direct), bool)
    is_direct = np.zeros(len(pulses), bool)
    is_direct[direct[kept]] = True
    rows = np.flatnonzero(~is_direct)
    rows = rows[rows > direct[0]]
    if leaders is None:
        parents = direct[kept][np.searchsorted(direct[kept], rows) - 1]
    else:
        parents = find_parents(pulses, is_direct)[rows]
    delay_ns, pri_ns = toa_ns[rows] - toa_ns[parents], quantile(intervals_ns[~too_soon], 0.02)
    timed = (parents >= 0) & (delay_ns > 0) & (delay_ns < 0.9 * pri_ns)
    return rows[timed], parents[timed], kept


def _widest_us(echoes_ns, delay_ns, direct_ns):
    if len(echoes_ns) < 4 * FEWEST_DIRECT:
        return WIDEST_SIGMA_US
    again_ns = (
        direct_ns[np.searchsorted(direct_ns, echoes_ns - delay_ns, "right").clip(max=len(direct_ns) - 1)] + delay_ns
    )
    after = np.searchsorted(echoes_ns, again_ns).clip(1, len(echoes_ns) - 1)
    apart_ns = np.minimum(np.abs(echoes_ns[after] - again_ns), np.abs(echoes_ns[after - 1] - again_ns))
    return min(WIDEST_SIGMA_US, 4 * float(quantile(apart_ns, 0.3)) / 1e3)


def _plots(clusters, bearing_deg, variance, time_s, count, sigma):
    line = np.zeros(1, clusters.dtype)
    line["echoes"], line["time_s"], line["mean"], line["variance"] = (count, time_s, (bearing_deg, 0), (variance, 0))
    clusters = joined([line, clusters])
    echoes, halved = clusters["echoes"][:, None], clusters["halved"][:, None]
    blur = np.maximum(clusters["variance"] - sigma**2 * (1 + 3 * np.sqrt(2 / echoes)), 0) + (NEIGHBOURS * sigma) ** 2
    blur[1:, DELAY] += sigma[DELAY] ** 2 * np.exp(-clusters["mean"][1:, DELAY] / sigma[DELAY])
    plots = np.zeros(len(clusters), PLOT)
    plots["value"][:, :LAG] = clusters["mean"]
    plots["variance"][:, :LAG], plots["variance"][:, LAG] = (sigma**2 / echoes * (1 + 3 * halved), UNKNOWN)
    plots["blur"][:, :LAG] = blur + halved * (0.1 * sigma) ** 2
    for name in ("time_s", "echoes", "background"):
        plots[name] = clusters[name]
    return plots


def _add_lags(plots, clusters, pass_s, period_s, direct_s):
    degrees_s, flash_s = 360 / period_s, clusters["flash_s"]
    lag_deg = (flash_s - pass_s) * degrees_s
    whole = clusters["flash_variance"] >= 0
    run = min(RUN, len(direct_s) - 1)
    expected = run * SIDE_DEG / degrees_s / max(float(quantile(direct_s[run:] - direct_s[:-run], 0.3)), 1e-6)
    sides = np.diff(np.searchsorted(direct_s, flash_s[:, None] + np.array([-1, 0, 1]) * SIDE_DEG / degrees_s))
    cut = (SIDE_DEG * np.maximum(WHOLE_SIDE - (sides.min(axis=1) + 1) / expected, 0)) ** 2
    radians = np.minimum(np.radians(np.abs(lag_deg)), 2)
    variance = clusters["flash_variance"] * degrees_s**2 + (YAW_DEG * radians) ** 2 + LEAST_LAG_DEG**2 + cut
    variance += (STRAY_DEG / clusters["echoes"]) ** 2
    plots["value"][whole, LAG], plots["variance"][whole, LAG] = (lag_deg[whole], variance[whole])
    plots["blur"][whole, LAG] = (WOBBLE_DEG * radians[whole]) ** 2 + LEAST_LAG_DEG**2 + cut[whole]


def _bearing_step(doa_deg, direct):
    changes = np.abs(turn_deg(np.diff(doa_deg[direct[:512]])))
    flickers = changes[changes > SAME_DEG]
    if len(flickers) > 0.03 * len(changes):
        step_deg = float(quantile(flickers, 0.1))
        alike = np.count_nonzero(np.abs(flickers - step_deg) <= 2 * SAME_DEG)
        stepped = 1 < step_deg <= 45 + SAME_DEG and alike > 0.4 * len(flickers) and (flickers.min() > 0.8 * step_deg)
        return step_deg if stepped else 0
    changes = np.abs(turn_deg(np.diff(doa_deg)))
    changes = np.unique(changes[changes > SAME_DEG][:4096].round(1))[:, None]
    if not len(changes):
        return 360 if len(direct) < 0.99 * len(doa_deg) or doa_deg[0] == 0 else 0
    fits = (np.abs(changes - BINARY_STEPS_DEG * np.rint(changes / BINARY_STEPS_DEG)) <= SAME_DEG).mean(axis=0) > 0.9
    return float(BINARY_STEPS_DEG[fits.argmax()]) if fits.any() else 0


def _step_error_deg(step_deg, off_deg, clusters):
    if step_deg in (0, 360):
        return np.inf if step_deg else 0
    noise_deg = min(off_deg.std(), _typical_sigma(full)[BEARING] if len(full := _full(clusters)) else 0)
    return float(step_deg / 12**0.5 * np.exp(-5.5 * noise_deg / step_deg))


def _direct_bearing(doa_deg):
    radians = np.radians(doa_deg)
    mean_deg = np.degrees(np.arctan2(np.sin(radians).sum(), np.cos(radians).sum()))
    off_deg = turn_deg(doa_deg - mean_deg)
    median_deg = quantile(off_deg, 0.5)
    apart_deg = np.abs(off_deg - median_deg)
    sigma_deg = min(quantile(apart_deg, 0.68), 3 * quantile(apart_deg, 0.4) + 1)
    return float(mean_deg + median_deg), max(float(sigma_deg), LEAST_SIGMA[0])


def _gather(search, least, widest_us, earlier):
    widest = np.maximum([0, widest_us], least)
    earlier = None if earlier is None else np.minimum(earlier, [np.inf, widest[DELAY]])
    sigma = widest if earlier is None else np.maximum(earlier, least)
    for attempt in range(6):
        clusters = search(*sigma)
        if not len(full := _full(clusters)):
            break
        found = _typical_sigma(full)
        found = _blended(found, full["echoes"].sum(), 2 * found if earlier is None else earlier)
        guess, sigma = sigma, np.maximum(found, least)
        if (np.abs(np.log(sigma / guess)) < 0.2).all():
            break
        if attempt == 0 and earlier is not None:
            sigma = widest
    return clusters, sigma


def _full(clusters):
    return clusters.compress((clusters["echoes"] >= 5 + 4 * clusters["background"]) & (clusters["halved"] == 0))


def _blended(sigma, count, earlier):
    lean = 1 / (1 + (count / 16) ** 2)
    return np.sqrt((1 - lean) * sigma**2 + lean * earlier**2)


def _typical_sigma(clusters):
    variance = clusters["variance"] * (1 + 0.6 * np.sqrt(2 / clusters["echoes"][:, None]))
    order = np.argsort(variance, axis=0)
    weights = np.cumsum(clusters["echoes"][order], axis=0)
    return np.sqrt(variance[order[np.argmax(weights >= 0.3 * weights[-1], axis=0), [0, 1]], [0, 1]])


def frame_leaders(pw_us):
    one, other = pw_us[:-1][:SAMPLE], pw_us[1:][:SAMPLE]
    unlike = np.maximum(one, other) > 1.6 * np.minimum(one, other) + 0.2
    if np.count_nonzero(unlike) <= 0.3 * len(unlike):
        return None
    return pw_us < 1.5 * quantile(np.minimum(one, other)[unlike], 0.3) + 0.1


def signature_of(direct):
    direct = direct[-SAMPLE:]
    leaders = frame_leaders(direct["pw_us"])
    intervals_us = np.diff(direct["toa_ns"] if leaders is None else direct["toa_ns"][leaders]) / 1e3
    if len(intervals_us) < 2 * LONGEST_STAGGER:
        return None
    usual_us = quantile(intervals_us, 0.25)
    single_us = intervals_us[(intervals_us >= 0.6 * usual_us) & (intervals_us <= 1.55 * usual_us)]
    if usual_us <= 0 or len(single_us) <= LONGEST_STAGGER:
        return None
    pw_us = direct["pw_us"]
    longest_us = pw_us if leaders is None else pw_us[pw_us >= 0.85 * quantile(pw_us, 0.9)]
    rf_mhz = direct["rf_mhz"].astype(float)
    pattern = _pattern(single_us)
    pri_us = quantile(single_us, 0.5) if pattern == "fixed" else single_us.mean()
    return Signature(
        float(rf_mhz.mean()), float(rf_mhz.std()), float(quantile(longest_us, 0.5)), float(pri_us), pattern
    )


def _pattern(intervals_us):
    middle_us = quantile(intervals_us, 0.5)
    spread_us = quantile(np.abs(intervals_us - middle_us), 0.8)
    if spread_us < max(STEADY * middle_us, TIMING_US):
        return "fixed"
    recent_us = intervals_us[-256:]
    repeat_us = min(quantile(np.abs(recent_us[n:] - recent_us[:-n]), 0.2) for n in range(2, LONGEST_STAGGER + 1))
    return "staggered" if repeat_us < 0.05 * spread_us else "jittered"


def find_parents(pulses, is_direct):
    parents, direct = np.full(len(pulses), -1), np.flatnonzero(is_direct)
    for row in np.flatnonzero(~is_direct):
        recent = direct[direct < row][::-1][:8]
        echo, others = pulses[row], pulses[recent]
        longer_us = echo["pw_us"] - others["pw_us"]
        slack_us = 0.15 * (echo["pw_us"] + others["pw_us"]) + 0.03 + 1.5 * (longer_us > 0)
        misfit = np.abs(echo["rf_mhz"] - others["rf_mhz"]) / 12 + np.abs(longer_us) / slack_us
        if (misfit < 3).any():
            parents[row] = recent[np.where(misfit < 3, misfit + 0.4 * np.arange(len(recent)), np.inf).argmin()]
    return parents


def quantile(values, share):
    return np.sort(values)[int(share * len(values))]
