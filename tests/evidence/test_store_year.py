"""How long the store keeps its news, and what thinning costs. The load is simulated: see support/loads.py."""

import sqlite3
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec

from loads import news_ids, usual_load
from skerry.edge.box.store import SHARES, Owner, Store
from skerry.edge.box.store_reading import rows_after
from skerry.edge.box.tiers import Tier
from skerry.edge.service.settings import Settings

DAY_S = 86400
LOG_MB = 16.5  # What a large store sets aside for its log.
OWNER = Owner("box", 20 * "a")


def fill(store, results, batch):
    results = iter(results)
    while rows := list(islice(results, batch)):
        store.add(rows, [])


def days_of_news(file, stay_s, days, max_bytes):
    """The full load goes through a small store, so that it soon reaches the last tier. That grows in step with time."""
    store = Store(file, max_bytes, 0, OWNER)
    fill(store, usual_load(days * DAY_S, stay_s), store.run_rows)
    with closing(sqlite3.connect(file)) as db:
        kept = {key: unix_s for key, unix_s, *_ in rows_after(db, 0)}
        ((last, rows),) = db.execute("SELECT max(last), sum(results) FROM blocks WHERE tier = ?", [Tier.NEWS])
        db.execute("ATTACH ? AS copy", [str(copy := file.with_name("news.sqlite"))])
        db.execute("CREATE TABLE copy.blocks AS SELECT * FROM blocks WHERE tier = ?", [Tier.NEWS])
    assert not len(news_ids(usual_load(days * DAY_S, stay_s)) - kept.keys())
    assert not any(loss == "news" for loss, _ in store.losses())

    measured_days = (kept[last] - kept[min(kept)]) / DAY_S
    daily_bytes = copy.stat().st_size / measured_days  # As whole pages of a file.
    defaults = {field.name: field.default for field in msgspec.structs.fields(Settings)}
    results_mb = defaults["store_mb"] - defaults["captures_mb"] - LOG_MB
    room = results_mb * 1e6 * SHARES[Tier.NEWS] / sum(SHARES.values())
    print(
        f"\nStays of {stay_s} s: {rows / measured_days:,.0f} rows and {daily_bytes / 1e3:.0f} kB of news a day", end=""
    )
    print(f", measured over {measured_days:.2f} days, so the default holds {room / daily_bytes:,.0f} days", end="")
    assert measured_days > days / 2
    return room / daily_bytes


def test_the_default_size_holds_a_year_of_news(tmp_path):
    assert days_of_news(tmp_path / "store.sqlite", stay_s=3600, days=2, max_bytes=2_500_000) > 365


def test_four_times_the_traffic_takes_no_more_than_its_share(tmp_path):
    assert days_of_news(tmp_path / "store.sqlite", stay_s=900, days=1, max_bytes=3_500_000) > 365 / 4


def written_bytes():
    return int(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["wchar"])


class Ring(Store):
    """The cheapest way to stay within a size: the oldest rows go, unread."""

    def _give_way(self, thinners):
        return self._db.execute("DELETE FROM results WHERE id < (SELECT min(id) FROM results) + 256").rowcount


def test_thinning_wears_the_card_little_more_than_dropping_the_oldest_rows(tmp_path):
    """An hour of commits to a full store, one a second."""
    earlier, seconds = list(usual_load(4 * 3600)), {}
    for row in usual_load(3600, start_s=4 * 3600):
        seconds.setdefault(row[0], []).append(row)

    def cost(kind):
        store = kind(tmp_path / kind.__name__, 32_000_000, 0, OWNER)
        fill(store, earlier, store.run_rows)
        cpu_s, written = time.process_time(), written_bytes()
        for rows in seconds.values():
            store.add(rows, [])
        cpu_s, written = time.process_time() - cpu_s, written_bytes() - written
        print(
            f"\n{kind.__name__}: {cpu_s / 3600:.3%} of a core, and {written / 3600e3:.1f} kB written a second", end=""
        )
        return written

    assert cost(Store) < 1.1 * cost(Ring)
