"""One radar's tracks and its range in plain numpy, as oracles. The kernels give the reasons."""

from collections import deque

import numpy as np

from plain_fixes import baseline_m
from plain_plots import quantile
from skerry.edge.radar.geometry import LIGHT_M_PER_US, solve
from skerry.edge.radar.scan import SLOWEST_S
from skerry.kernels.angles import turn_deg
from skerry.kernels.arrays import joined
from skerry.kernels.radar.echoes import BEARING, DELAY, LAG, PLOT, UNKNOWN
from skerry.kernels.tracking.scatterers import TRACK

MAX_TRACKS = 384
LOST_S = 30
UNCONFIRMED_S = 11
SPEED_MPS = 7
MANOEUVRE_M2_S3 = 0.005
PASSING_M = 150
NEAREST_M = 60
USUAL_RANGE_M = 10000
GATE = 14
ONE_FLASH_DEG = 0.3
FLASH_SHARE = np.array([0.3, 1, 0.5])
SURPRISE = 9
RIVAL_SIGMAS, RIVAL_US = 4, 0.4
RECENT_LOOKS = 6
FRAGMENT_SIGMAS = 5
FEWEST_TO_START = 3
FEWEST_ECHOES, TIMES_CHANCE = 12, 4
TWIN = 4
FRINGE_RATIO = 10
SAME_LOOK_S = 0.5
BEHIND_SIGMAS = 5
IN_LINE = 12
LAG_BY_TURN = 4
ASIDE_DEG = 12
FRAME_GAP_US = 8
KEEP_S = 45
MOST_A_LOOK = 32
THINNEST = 0.25
RIPPLE_DEG = 0.12
UNEVEN_SHARE = 0.002
YAW_SHARE = 0.003
WORST_RIPPLE_DEG, MOST_EXCESS = 1.5, 7
AGREE_SHARE = 0.03
OUTLIER_SIGMAS = 4.5


class EchoTracks:
    def __init__(self):
        self.tracks = np.zeros(0, TRACK)
        self.sigma = np.full(3, ONE_FLASH_DEG)
        self.emitter_range_m = USUAL_RANGE_M
        self.turns = 0
        self._started_count = 0
        self._sigmas = deque(maxlen=3)

    def update(self, look):
        plots = look.plots
        self._sigmas.append(look.sigma)
        self.sigma[:LAG] = np.sort(self._sigmas, axis=0)[len(self._sigmas) // 2]
        self.turns += look.turning
        if not len(self.tracks):
            self.tracks = self._started(plots[:1], plots["value"][0, BEARING])
        tracks, numbers = self.tracks, np.full(len(plots), -1)
        matched, likeliest = self._likeliest(plots, look.turning and (not look.step_error_deg))
        chosen, first = np.unique(likeliest, return_index=True)
        taken = matched[first]
        tracks[chosen] = self._corrected(tracks.take(chosen), plots.take(taken), self._rivalled(plots, taken))
        tracks["by_chance"] += tracks["background"]
        numbers[taken] = tracks["number"][chosen]
        strong = plots["echoes"] >= FEWEST_TO_START * (1 + plots["background"])
        firm = chosen[strong[taken]]
        tracks["firm_looks"][firm] += 1
        tracks["steadiness"] *= 1 - 1 / RECENT_LOOKS
        tracks["steadiness"][firm] += 1 / RECENT_LOOKS
        strong[matched] = False
        fresh = np.flatnonzero(strong)[: MAX_TRACKS - len(tracks)]
        if look.turning and len(fresh):
            offset = plots["value"][fresh, None, :LAG] - plots["value"][:, :LAG]
            offset[..., BEARING] = turn_deg(offset[..., BEARING])
            beside = ((offset / self.sigma[:LAG]) ** 2).sum(axis=2) < FRAGMENT_SIGMAS**2
            beside[:, 0] = False
            fresh = fresh[beside.argmax(axis=1) == fresh]
        if len(fresh):
            self.tracks = np.concatenate([tracks, self._started(plots[fresh], tracks["value"][0, BEARING])])
            numbers[fresh] = self.tracks["number"][len(tracks) :]
        return numbers

    def forget(self, now_s):
        tracks = self.tracks
        faint = (tracks["looks"] == 1) & (tracks["contact"] == 0) & (tracks["value"][:, DELAY] > 0)
        heard = np.abs(now_s - tracks["time_s"]) < np.where(faint, UNCONFIRMED_S, LOST_S)
        if not heard.all():
            self.tracks = tracks[heard & heard[:1]]

    def at(self, time_s):
        now = self._ahead(self.tracks, time_s)
        now["variance"] += now["blur"]
        return now

    def believed(self, now, time_s):
        delay_us, echoes = now["value"][:, DELAY], now["echoes"]
        sound = (echoes >= FEWEST_ECHOES + TIMES_CHANCE * now["by_chance"]) & (delay_us > 2 * self.sigma[DELAY])
        sound &= (now["looks"] > 1) | (time_s - now["time_s"] < SLOWEST_S)
        has_lag = now["variance"][:, LAG] < UNKNOWN / 100
        rows = np.flatnonzero(
            sound & (now["looks"] >= min(self.turns - 1, LAG_BY_TURN - 1)) & (has_lag | (self.turns < LAG_BY_TURN))
        )
        bearing_deg, variance = now["value"][rows, BEARING], now["variance"][rows, BEARING]
        near = turn_deg(bearing_deg - bearing_deg[:, None]) ** 2 < 2 * IN_LINE * (variance + self.sigma[BEARING] ** 2)
        weak, strong = (rows[side] for side in np.nonzero(near))
        offset = _apart(now["value"][strong], now["value"][weak])
        variance = now["variance"][strong] + now["variance"][weak]
        sigmas = (offset**2 / (variance + self.sigma**2)).sum(axis=1)
        later_s, ratio = now["time_s"][strong] - now["time_s"][weak], echoes[strong] / echoes[weak]
        twin = (later_s > SAME_LOOK_S) & (sigmas < np.where(later_s > SLOWEST_S, GATE, TWIN))
        twin |= (later_s > -SAME_LOOK_S) & (ratio > FRINGE_RATIO) & (sigmas < 3 * np.log(ratio))
        off_deg = np.abs(turn_deg(now["value"][1:, BEARING] - now["value"][0, BEARING]))
        impostors_us = delay_us[1:][(off_deg < BEHIND_SIGMAS * self.sigma[BEARING]) & ~self._flashes(now[1:])]
        lit_apart = offset[:, LAG] ** 2 > IN_LINE * (variance[:, LAG] + ONE_FLASH_DEG**2)
        in_line = np.flatnonzero((ratio > 1) & (offset[:, BEARING] ** 2 < IN_LINE * variance[:, BEARING]) & ~lit_apart)
        misfit_us = np.abs(offset[in_line, DELAY, None] - impostors_us)
        twin[in_line] |= (misfit_us < 1.5 * self.sigma[DELAY] + 0.05).any(axis=1)
        aside = has_lag[weak] & (np.abs(turn_deg(now["value"][weak, BEARING] - now["value"][0, BEARING])) > ASIDE_DEG)
        copy = aside & (offset[:, LAG] ** 2 < IN_LINE * variance[:, LAG]) & (np.abs(offset[:, DELAY]) > FRAME_GAP_US)
        twin[in_line] |= (copy & has_lag[strong] & (ratio > 2))[in_line]
        sound[:] = False
        sound[rows] = True
        sound[weak[twin]] = False
        return np.flatnonzero(sound)

    def _flashes(self, tracks):
        return (tracks["variance"][:, LAG] < UNKNOWN / 100) & (tracks["echoes"] < self.tracks["echoes"][0] / 20)

    def _likeliest(self, plots, in_flashes):
        time_s = plots["time_s"][0]
        now, later_s = self._ahead(self.tracks, time_s), plots["time_s"] - time_s
        spread = now["variance"] + now["blur"] + (self.sigma * (FLASH_SHARE if in_flashes else 1)) ** 2
        reach_us = np.sqrt(4 * GATE * spread[:, DELAY]) + np.abs(now["rate"][:, DELAY]) * np.abs(later_s).max()
        near = np.abs(plots["value"][:, None, DELAY] - now["value"][:, DELAY]) < reach_us
        near[0] = near[:, 0] = False
        plot, track = np.nonzero(near)
        offset = _apart(plots["value"][plot], now["value"][track] + now["rate"][track] * later_s[plot, None])
        variance = spread[track] + plots["variance"][plot] + now["rate_variance"][track] * later_s[plot, None] ** 2
        distance = (offset**2 / variance).sum(axis=1)
        order = np.argsort(distance + np.log(variance[:, :LAG]).sum(axis=1), kind="stable")
        order = order[distance[order] < GATE]
        matched, first = np.unique(plot[order], return_index=True)
        return np.append(0, matched), np.append(0, track[order[first]])

    def _rivalled(self, plots, rows):
        value, reach = plots["value"], RIVAL_SIGMAS * self.sigma
        near = np.abs(value[rows, None, DELAY] - value[:, DELAY]) < reach[DELAY] + RIVAL_US
        near &= plots["echoes"] > np.maximum(plots["echoes"][rows, None] / FRINGE_RATIO, 1)
        own, other = np.nonzero(near[:, 1:])
        own = own[np.abs(turn_deg(value[rows[own], BEARING] - value[other + 1, BEARING])) < reach[BEARING]]
        return (np.bincount(own, minlength=len(rows)) > 1) | (plots["blur"][rows, DELAY] > self.sigma[DELAY] ** 2)

    def _units_a_metre(self, value, emitter_deg):
        emitter_m = max(self.emitter_range_m, NEAREST_M)
        at = solve(value[:, BEARING] - emitter_deg, np.maximum(value[:, DELAY], 0.001), 0, emitter_m)
        range_m = np.empty((len(value), 3))
        range_m[:, :LAG] = np.where(value[:, DELAY] == 0, emitter_m, np.abs(at))[:, None]
        range_m[:, LAG] = np.minimum(np.abs(at - emitter_m), emitter_m)
        np.maximum(range_m, NEAREST_M, out=range_m)
        units = np.degrees(1 / range_m)
        units[:, DELAY] = 2 / LIGHT_M_PER_US
        return units, range_m

    def _started(self, plots, emitter_deg):
        tracks = np.zeros(len(plots), TRACK)
        for name in PLOT.names or ():
            tracks[name] = plots[name]
        tracks["by_chance"], tracks["looks"] = (plots["background"], 1)
        tracks["firm_looks"], tracks["steadiness"] = (1, 0.5)
        tracks["number"] = self._started_count + np.arange(len(plots))
        self._started_count += len(plots)
        tracks["rate_variance"] = (SPEED_MPS * self._units_a_metre(plots["value"], emitter_deg)[0]) ** 2
        return tracks

    def _ahead(self, tracks, time_s):
        units, range_m = self._units_a_metre(tracks["value"], self.tracks["value"][0, BEARING])
        noise = units**2 * (MANOEUVRE_M2_S3 + (PASSING_M / range_m) ** 2)
        step = (time_s - tracks["time_s"])[:, None]
        grown, now = noise * np.abs(step), joined([tracks])
        now["value"] += step * tracks["rate"]
        now["variance"] += step * (2 * tracks["covariance"] + step * (tracks["rate_variance"] + grown / 3))
        now["covariance"] += step * (tracks["rate_variance"] + grown / 2)
        now["rate_variance"] += grown
        return now

    def _corrected(self, tracks, plots, rivalled):
        now = self._ahead(tracks, plots["time_s"])
        surprise = _apart(plots["value"], now["value"])
        doubt = np.maximum(surprise**2 / (now["variance"] + plots["variance"]) - SURPRISE + 1, 1)
        confused = rivalled | (doubt > SURPRISE).any(axis=1)
        now["confusion"] += (confused - now["confusion"]) / np.minimum(now["looks"], RECENT_LOOKS)
        now["variance"] *= doubt
        now["rate_variance"] *= np.minimum(doubt, SURPRISE)
        plot_variance = plots["variance"] * doubt
        total = now["variance"] + plot_variance
        now["value"] += now["variance"] / total * surprise
        now["rate"] += now["covariance"] / total * surprise
        now["rate_variance"] -= now["covariance"] ** 2 / total
        now["covariance"] *= plot_variance / total
        now["variance"] *= plot_variance / total
        now["variance"][(plot_variance[:, LAG] >= UNKNOWN) & (now["variance"][:, LAG] > UNKNOWN / 4), LAG] = UNKNOWN
        now["time_s"] = plots["time_s"]
        now["echoes"] += plots["echoes"]
        now["looks"] += 1
        share = np.maximum(plots["echoes"] / now["echoes"], 0.2)[:, None] * (plots["variance"] < UNKNOWN)
        now["blur"] += (plots["blur"] - now["blur"]) * share
        now["background"] = (now["background"] + plots["background"]) / 2
        return now


def _apart(values, origins):
    offset = values - origins
    offset[:, ::2] = turn_deg(offset[:, ::2])
    return offset


class Ranging:
    def __init__(self):
        self._flashes = np.zeros((7, 0))
        self._step_error_deg = 0.0

    def add(self, look, tracks):
        direct, plots = look.plots[0], look.plots
        rows = np.flatnonzero((plots["variance"][:, LAG] < UNKNOWN) & (tracks >= 0))[:MOST_A_LOOK]
        self._flashes = self._flashes[:, self._flashes[0] > direct["time_s"] - KEEP_S]
        if not len(rows) or look.step_error_deg == np.inf:
            return
        self._step_error_deg, plots = look.step_error_deg, plots[rows]
        radar_deg = direct["value"][BEARING] + look.swing_deg_s * (plots["time_s"] - direct["time_s"])
        off_deg, lag_deg, delay_us = (
            turn_deg(plots["value"][:, BEARING] - radar_deg),
            *plots["value"][:, [LAG, DELAY]].T,
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            by_bearing, by_lag = np.radians(1) / np.sin(np.radians([off_deg, lag_deg]))
            random = by_bearing**2 * plots["variance"][:, BEARING] + by_lag**2 * plots["variance"][:, LAG]
            kept = by_bearing**2 * plots["blur"][:, BEARING] + by_lag**2 * plots["blur"][:, LAG]
            range_m = baseline_m(off_deg, lag_deg, delay_us)
            thin = random + kept + (by_bearing * look.step_error_deg) ** 2
        flashes = [plots["time_s"], tracks[rows], range_m, LIGHT_M_PER_US * delay_us / 2, random, kept, by_bearing]
        sound = (off_deg * lag_deg < 0) & (thin < THINNEST**2)
        self._flashes = np.concatenate([self._flashes, np.array(flashes)[:, sound]], axis=1)

    def estimate(self, believed):
        time_s, numbers, range_m, half_m, random, kept, by_bearing = self._flashes[
            :, np.isin(self._flashes[1], believed)
        ]
        _, track, counts = np.unique(numbers, return_inverse=True, return_counts=True)
        if not (counts > 1).any():
            return None
        weights = 1 / np.bincount(track, 1 / random)

        def means(values):
            return np.bincount(track, values / random) * weights

        now_s = float(time_s.max())
        ago_s = time_s - now_s
        each_m, each_s, halves_m, slopes = map(means, (range_m, ago_s, half_m, by_bearing))
        ripple_deg = float(np.hypot(RIPPLE_DEG, self._step_error_deg))
        shares = np.sqrt(weights + means(kept) + (slopes * ripple_deg) ** 2)
        voters = np.flatnonzero(counts > 1)
        slack_m = np.hypot(3 * shares, AGREE_SHARE)[voters] * (np.abs(each_m) + halves_m)[voters]
        support = (np.abs(each_m[voters] - each_m[voters, None]) < slack_m) @ (counts / shares**0.5)[voters]
        found_m = each_m[voters[np.argmax(support - 0.001 * shares[voters])]]
        sizes_m = max(found_m, 0) + halves_m
        sigmas_m, since_s = np.sqrt(random) * sizes_m[track], ago_s - each_s[track]
        moved = (range_m - each_m[track]) / sigmas_m
        steady = np.abs(moved) < OUTLIER_SIGMAS + SPEED_MPS * np.abs(since_s) / sigmas_m
        lever = steady * since_s / sigmas_m
        yaw_mps = YAW_SHARE * sizes_m[voters].mean() * np.sqrt(len(voters) / (since_s @ since_s + 1e-9))
        noise = 1 / (lever @ lever + 1e-9) + yaw_mps**2 + (self._step_error_deg * SPEED_MPS) ** 2
        trust = SPEED_MPS**2 / (SPEED_MPS**2 + noise)
        opening_mps, opening_sigma = trust * (lever @ moved) / (lever @ lever + 1e-9), np.sqrt(trust * noise)
        middle_s = each_s[voters].mean()
        each_m, sigmas_m = (each_m - opening_mps * (each_s - middle_s))[voters], (shares * sizes_m)[voters]
        for _ in range(4):
            misfits = np.abs(each_m - found_m) / sigmas_m
            excess = min(max(1.5 * float(quantile(misfits, 0.5)), 1), MOST_EXCESS) if len(voters) > 2 else 1
            votes = np.maximum(1 - (misfits / excess / OUTLIER_SIGMAS) ** 2, 0.001) ** 2 / sigmas_m**2
            found_m = votes @ each_m / votes.sum()
        agreeing = int(np.count_nonzero(misfits < 3 * excess))
        ripple_deg = min(ripple_deg * excess**1.5, ripple_deg + WORST_RIPPLE_DEG)
        shared_m = votes @ (slopes * sizes_m)[voters] / votes.sum() * ripple_deg
        variance = (
            excess**2 / votes.sum() * (1 + 3 / max(agreeing, 1) ** 2) + shared_m**2 + (UNEVEN_SHARE * found_m) ** 2
        )
        return found_m, np.sqrt(variance), opening_mps, opening_sigma, agreeing, ripple_deg, now_s + middle_s
