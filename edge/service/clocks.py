"""Gives live results their UTC, in two steps that know nothing of each other.

    a sensor's time --SensorClock--> the box's steady clock --BoxClock--> UTC

The steady clock is `time.monotonic`, which nobody can set. So when GPS comes or the box's date is set, no sensor's
reckoning is disturbed. Both steps rest on one fact: data can arrive late, but never early.

Each clock is written by the thread of its input. Other threads read the box's, whose value is replaced whole, and are
handed a sensor's `Reckoning`.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from skerry.firmware_bridge.utc import ClockName, Result, dated

GPS_STALE_S = 10  # Receivers give the time each second, or a few times less often.
GPS_SENTENCES = 32  # The promptest of this many is believed.
GPS_STEP_S = 2.5  # A time that is further off than this is believed only when it has held for as long.

DRIFT = 5e-4  # Several times what a crystal drifts. A clock that is slower still is followed in steps.
LATE_S = 0.25  # Data that is later than this has waited in a buffer, or else its clock has lost time.
WATCH_S = 2  # Late data is watched for this long, and again, to see whether it is catching up,
CATCHING_UP_S = 0.02  # by this much.
JUMP_S = 2  # A sensor's clock that gains this much in a gap has been set.
OUTAGE_S = 10  # After a longer gap in a sensor's own time, the data has not been waiting in a buffer.
LONGEST_WAIT_S = 600  # No buffer holds more.
MAX_SPANS = 256


class BoxClock:
    """UTC by GPS. When GPS goes, the box counts on from its last word. Until it comes, the box's date is used."""

    def __init__(self, steady: Callable[[], float] = time.monotonic, wall: Callable[[], float] = time.time) -> None:
        self.steady, self._wall = steady, wall
        self._gps: tuple[float, float] | None = None  # UTC's lead over the steady clock, and when it was last heard.
        self._leads_s: deque[float] = deque(maxlen=GPS_SENTENCES)
        self._doubted: tuple[float, float] | None = None  # Another lead, and when it was first heard.
        self._hearing = threading.Lock()  # Several inputs may each have a GPS.

    def hear_gps(self, utc_s: float, arrived_at: float) -> None:
        with self._hearing:
            self._hear(utc_s - arrived_at, arrived_at)

    def _hear(self, lead_s: float, arrived_at: float) -> None:
        if self._gps and abs(lead_s - self._gps[0]) > GPS_STEP_S:
            if not self._doubted or abs(lead_s - self._doubted[0]) > GPS_STEP_S / 2:
                self._doubted = lead_s, arrived_at
            if arrived_at - self._doubted[1] < GPS_STEP_S:
                return
            self._leads_s.clear()
        self._leads_s.append(lead_s)
        self._gps, self._doubted = (max(self._leads_s), arrived_at), None

    def read(self) -> tuple[float, float, ClockName]:
        """The steady clock, UTC's lead over it, and where that is from."""
        now = self.steady()
        if not (gps := self._gps):
            return now, self._wall() - now, "box"
        return now, gps[0], "gps" if now - gps[1] <= GPS_STALE_S else "box"


class Reckoning(NamedTuple):
    """What was known of a sensor's clock at one moment. It still holds after the sensor has restarted."""

    box: BoxClock
    spans: tuple[tuple[float, float], ...] = ()  # From each sensor time on, the steady clock's lead. Newest first.

    def steady_s(self, sensor_s: float) -> float:
        latest = math.inf  # Times keep their order from one span to the next.
        for from_s, lead_s in self.spans:
            if sensor_s >= from_s or from_s == self.spans[-1][0]:
                return min(sensor_s + lead_s, latest)
            latest = min(from_s + lead_s, latest)
        return self.box.steady()

    def lead(self, sensor_s: float) -> tuple[float, ClockName]:
        """UTC's lead over the sensor's time, for results that are too many to date one by one."""
        _, lead_s, name = self.box.read()
        return self.steady_s(sensor_s) + lead_s - sensor_s, name

    def date(self, result: Result) -> Result:
        now, lead_s, name = self.box.read()
        return dated(result, lambda sensor_s: self.steady_s(sensor_s) + lead_s, now + lead_s, name)


class SensorClock:
    """Follows a sensor's clock by the data that arrives soonest after it was made."""

    def __init__(self, box: BoxClock) -> None:
        self.box = box
        self.restart()

    @property
    def reckoning(self) -> Reckoning:
        return Reckoning(self.box, () if self._from_s is None else ((self._from_s, self._lead_s), *self._earlier))

    def restart(self) -> None:
        """The sensor's time has started again."""
        self._from_s: float | None = None  # With `_lead_s`, the newest span.
        self._lead_s = math.nan
        self._earlier: tuple[tuple[float, float], ...] = ()
        self.last_s = self._arrived_at = 0.0
        self._interrupted = False
        self._late: _Lateness | None = None

    def interrupt(self) -> None:
        """Data has been lost, and the sensor's time may not show how much."""
        self._interrupted = True

    def hear(self, first_s: float, last_s: float, arrived_at: float) -> None:
        """The data between these two times of the sensor's had all come by this time of the steady clock."""
        lead_s, known_s = arrived_at - last_s, self._lead_s
        if last_s > self.last_s:
            known_s += DRIFT * (last_s - self.last_s)
        late_s = lead_s - known_s
        is_usual = -JUMP_S <= late_s <= LATE_S and not self._interrupted
        if is_usual or not self._follow_surprise(first_s, lead_s, late_s, arrived_at):
            self._lead_s, self._late = known_s if late_s > 0 else lead_s, None
        self.last_s, self._arrived_at = last_s, arrived_at

    def _follow_surprise(self, first_s: float, lead_s: float, late_s: float, arrived_at: float) -> bool:
        """Return False if the data is in good time for the newest span after all."""
        gap_s, interrupted, self._interrupted = first_s - self.last_s, self._interrupted, False
        was_set = late_s < -JUMP_S and gap_s > arrived_at - self._arrived_at + JUMP_S
        lost_time = late_s > LATE_S and (interrupted or abs(gap_s) > OUTAGE_S or late_s > LONGEST_WAIT_S)
        if self._from_s is None or was_set or lost_time or (interrupted and late_s < 0):
            self._start_span(first_s, lead_s)
        elif late_s <= LATE_S:
            return False
        else:
            late = self._late = self._late or _Lateness(first_s, arrived_at)
            if late.has_settled(lead_s, arrived_at):
                self._start_span(late.from_s, late.least_s)
        return True

    def _start_span(self, from_s: float, lead_s: float) -> None:
        self._earlier = self.reckoning.spans[: MAX_SPANS - 1]
        self._from_s, self._lead_s, self._late = from_s, lead_s, None


class _Lateness:
    """A buffer empties faster than real time. Data that stays late is from a clock that has lost time."""

    def __init__(self, from_s: float, since: float) -> None:
        self.from_s, self._since = from_s, since
        self.least_s = self._least_before_s = math.inf

    def has_settled(self, lead_s: float, arrived_at: float) -> bool:
        self.least_s = min(self.least_s, lead_s)
        if arrived_at - self._since < WATCH_S:
            return False
        if self.least_s > self._least_before_s - CATCHING_UP_S:
            return True
        self._since, self._least_before_s, self.least_s = arrived_at, self.least_s, math.inf
        return False
