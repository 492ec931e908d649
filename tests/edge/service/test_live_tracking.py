import time

import msgspec

import samples
from harbours import checked, fix
from skerry.edge import load_bundle
from skerry.edge.reports import Pulse, PulseSummary
from skerry.edge.service.live_tracking import LiveTracker, NmeaChannel
from skerry.edge.service.pulse_channel import PulseChannel
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge.nmea.reader import Heading, NmeaSource
from skerry.firmware_bridge.sources.framed import FramedPulses
from skerry.firmware_bridge.sources.source import LinkHealth
from skerry.firmware_bridge.wire.playback import pulse_frames


def test_bearings_are_true_or_absent_and_the_link_says_why(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    surroundings, lines = Surroundings(), []
    nmea = NmeaChannel(NmeaSource(LinkHealth("nmea")), surroundings)
    tracker = LiveTracker(surroundings, lambda _: None, use_heading=True)
    radar = PulseChannel(FramedPulses(LinkHealth("pulses")), load_bundle(), each_pulse=lines.append, tracker=tracker)
    pulses = samples.pulses(4000)
    pulses["doa_deg"] = 20
    frames = iter(pulse_frames(pulses))

    def second(time_s, text):
        now[0] = time_s
        nmea.feed((fix() + text).encode())
        nmea.tick()
        radar.feed(next(frames).data)
        each = {
            pulse.doa_deg and round(pulse.doa_deg) for pulse in msgspec.json.Decoder(Pulse).decode_lines(lines.pop())
        }
        summaries = {
            r.bearing_deg and round(r.bearing_deg) for r in radar.tick() if isinstance(r, PulseSummary) and r.direct
        }
        assert summaries <= each
        (bearing_deg,) = each
        return bearing_deg, nmea.link.problem

    both = checked("HEHDT,70,T") + checked("HCHDG,82,,,0,E")
    assert second(0, "") == (None, None)
    assert second(1, both) == second(2, both) == (90, None)
    assert second(3, both) == (90, "the headings from HEHDT and HCHDG disagree by 12 degrees; HEHDT is used")
    assert second(20, "") == (None, "the heading from HEHDT has stopped, so bearings are not known")
    assert second(21, checked("HEHDT,75,T")) == (95, None)


def test_pulses_that_have_waited_get_the_heading_at_which_they_came():
    surroundings, lines, now = Surroundings(), [], time.monotonic()
    for age_s, true_deg in (4, 10), (2, 10), (0, 40):
        surroundings.tell(Heading(true_deg, "HEHDT"), now - age_s)
    tracker = LiveTracker(surroundings, lambda _: None, use_heading=True)
    radar = PulseChannel(FramedPulses(LinkHealth("pulses")), load_bundle(), each_pulse=lines.append, tracker=tracker)
    pulses = samples.pulses(100)
    pulses["doa_deg"] = 20
    radar.feed(next(iter(pulse_frames(pulses))).data, arrived_at=now - 3)
    assert {round(pulse.doa_deg) for pulse in msgspec.json.Decoder(Pulse).decode_lines(lines.pop())} == {30}
