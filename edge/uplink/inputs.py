"""Follows the service's reports, to say in one word how each input is."""

from skerry.edge.reports import Fault, PulseSummary, Report, Ship
from skerry.edge.uplink.news import Condition
from skerry.edge.uplink.ranking import is_fault
from skerry.firmware_bridge.link import Link


class Inputs:
    def __init__(self) -> None:
        self.faults = 0
        self._links: dict[str, Condition] = dict.fromkeys(("pulses", "audio", "nmea"), "unheard")
        self._hydrophone_fault: Condition | None = None

    @property
    def conditions(self) -> dict[str, Condition]:
        if self._hydrophone_fault and not is_fault("audio", self._links["audio"]):
            return self._links | {"audio": self._hydrophone_fault}
        return dict(self._links)

    def follow(self, report: Report) -> None:
        before = self.conditions
        match report:
            case Link(input=name) if name in self._links:
                self._links[name] = _condition(report)
            case Fault():
                self._hydrophone_fault = report.fault
            case Ship() | PulseSummary():  # A link that is well from the start says nothing itself.
                name = "audio" if isinstance(report, Ship) else "pulses"
                if self._links[name] == "unheard":
                    self._links[name] = "well"
        self.faults += sum(now != before[name] and is_fault(name, now) for name, now in self.conditions.items())


def _condition(link: Link) -> Condition:
    if not link.connected:
        return "unplugged"
    return "unusable" if link.problem else "silent" if link.silent else "well" if link.frames else "unheard"
