import threading

from harbours import BUOY
from skerry.edge.reports import Vessel, Visit
from skerry.edge.service.clocks import BoxClock
from skerry.edge.service.live_visits import LiveVisits, ShipNews
from skerry.edge.tracking.surroundings import Surroundings
from skerry.firmware_bridge.nmea.ais import AisPosition, AisStatic


def report(mmsi):
    return AisPosition(mmsi, BUOY[0] + 0.01, BUOY[1], 0, 0)


def test_a_ship_is_told_when_first_heard_or_named_and_then_each_minute():
    now, around, told = 0, Surroundings(position=BUOY), []
    news = ShipNews(around, BoxClock(lambda: now, lambda: 1.8e9 + now))
    heard = {3: report(219000001), 21: report(219000002), 30: AisStatic(219000001, "TERN")}
    for now in range(100):
        around.tell(heard.get(now), now)
        told += [(now, ship.mmsi % 10, ship.name, ship.utc[-8:-5]) for ship in news.due()]
    assert sorted(told) == [
        (4, 1, None, ":04"),
        (22, 2, None, ":22"),
        (30, 1, "TERN", ":30"),
        (60, 1, "TERN", ":00"),
        (60, 2, None, ":00"),
    ]


def test_a_ship_that_is_heard_just_before_the_end_is_told_and_has_its_visit():
    clock, around, said = BoxClock(), Surroundings(position=BUOY), []
    visits = LiveVisits(clock, around, lambda reports: (said.extend(reports), visits.add(reports)))
    thread = threading.Thread(target=visits.run)
    thread.start()
    around.tell(report(219000001), clock.steady())
    visits.close()
    thread.join()
    assert {(type(each), each.mmsi) for each in said} == {(Vessel, 219000001), (Visit, 219000001)}
