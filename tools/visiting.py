"""Plays recordings of any of the sensors through their pipelines, and joins the results into visits."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path

from msgspec.structs import replace

from skerry.edge import PulseSorter, load_bundle
from skerry.edge.engines import Engine
from skerry.edge.reports import AcousticPassage, Contact, Emitter, Report, Vessel, Visit
from skerry.edge.tracking import recorded
from skerry.edge.tracking.sound_matching import Match
from skerry.edge.tracking.surroundings import Surroundings, surroundings_of
from skerry.edge.tracking.visits import KEEP_S, VisitLog, last_visits, made_after_s
from skerry.firmware_bridge.audio.streams import Stream
from skerry.firmware_bridge.errors import SkerryError, option
from skerry.firmware_bridge.nmea.log import NmeaLog
from skerry.firmware_bridge.progress import Progress, silent
from skerry.firmware_bridge.time_order import stream_pulses
from skerry.firmware_bridge.utc import EARLIEST_S, Dated, dated, read_start, read_zone, utc_seconds, utc_text
from skerry.kernels.arrays import Pulses
from skerry.tools.archive.hearing import Archive, Found, streams_in
from skerry.tools.archive.jobs import Listening
from skerry.tools.archive.teacher import Teacher, is_dated
from skerry.tools.cli import tell

# Is told each passage: where it was found, what AIS says of it, and its report as a visit has it.
Listener = Callable[[Stream, Found, Match, AcousticPassage], None]


@dataclass(frozen=True)
class Recordings:
    """As the options of `skerry vessels` give them."""

    pulses: Path | None = None
    audio: tuple[Path, ...] = ()
    nmea: Path | None = None
    position: str | None = None
    emitter: tuple[str, ...] = ()
    sites: str | None = None
    land: str | None = None
    true_bearings: bool = False
    clock_error: float | None = None
    start: str | None = None
    zone: str | None = None
    columns: tuple[str, ...] = ()
    channel: int | None = None
    bundle: str | None = None
    engine: Engine = "kernels"
    workers: int | None = None
    scheduler: str | None = None


def recorded_visits(
    given: Recordings, progress: Progress = silent, listener: Listener = lambda *_: None
) -> tuple[list[Visit], bool]:
    """The visits, and whether every file could be used. If nothing has a date, times count from the start of 1970."""
    pulses = stream_pulses(given.pulses, given.columns, progress) if given.pulses else None
    sources, is_whole = recorded_reports(given, pulses, progress is not silent, listener)
    return joined(sources), is_whole


def recorded_reports(
    given: Recordings, pulses: Iterable[Pulses] | None, shown: bool = False, listener: Listener = lambda *_: None
) -> tuple[list[Iterable[Report]], bool]:
    """What each sensor gives, dated and in order. The audio is heard at once, and the rest as it is asked for."""
    surroundings = surroundings_of(given.emitter, given.sites, given.position, bool(given.nmea), land=given.land)
    start_s = read_start(given.start, read_zone(given.zone))
    streams = streams_in(given.audio, given.start, given.zone) if given.audio else []
    audio_has_date = any(is_dated(stretch) for stream in streams for stretch in stream.stretches)
    log = NmeaLog(given.nmea, surroundings.moored, use_heading=False) if given.nmea else None
    sources: list[Iterable[Report]] = []
    if log:
        sources.append(_ships(log, surroundings, start_s, tells=pulses is None and not streams))
    if pulses is not None:
        blocks = (block for block in pulses if len(block))
        first = list(islice(blocks, 1))
        is_unix = bool(first) and first[0]["toa_ns"][0] >= EARLIEST_S * 1e9
        pulses_have_date = start_s is not None or is_unix or bool(log and log.dated)
        if streams and not (pulses_have_date and audio_has_date):
            lacking = "no recording has a" if pulses_have_date else "the pulses have no"
            raise SkerryError(f"{lacking} date to set the two sensors side by side; give {option('start')}")
        if is_unix and start_s is None and log and not log.dated:  # It starts with the first pulse.
            sources[0] = _ships(log, surroundings, int(first[0]["toa_ns"][0]) / 1e9, tells=False)
        sources.append(_findings(chain(first, blocks), given, surroundings, start_s if pulses_have_date else 0))
    if not streams:
        return sources, True
    teacher = Teacher(given.nmea, given.position, streams, given.clock_error) if given.nmea else None
    bundle = load_bundle(given.bundle, ashore=False).to_bytes()
    with Archive(streams, Listening(bundle, given.engine, given.channel, None, False, Path.cwd()), []) as archive:
        for _ in archive.hear(given.workers, given.scheduler, shown):
            pass
        passages = _passages(archive, teacher, given.clock_error or 0, audio_has_date, listener)
        sources.append(sorted(passages, key=_made_at))
        return sources, not archive.bad_files


def joined(sources: Iterable[Iterable[Report]]) -> list[Visit]:
    return last_visits(visit_updates(sources))


def visit_updates(sources: Iterable[Iterable[Report]]) -> Iterator[Visit]:
    """All that a box would have said of visits. Each source is dated, and in order."""
    log = VisitLog()
    for _, group in groupby(heapq.merge(*map(_with_end, sources), key=_made_at), key=_made_at):
        reports = list(group)
        yield from log.process(report for report in reports if not isinstance(report, _PulsesEnd))
        if any(isinstance(report, _PulsesEnd) for report in reports):
            yield from log.settle()
    yield from log.finish()


class _PulsesEnd(Dated):
    pass


def _with_end(source: Iterable[Report]) -> Iterator[Report | _PulsesEnd]:
    report = None
    for report in source:
        yield report
    if isinstance(report, Contact | Emitter):
        yield _PulsesEnd(utc=report.utc)


def _made_at(report: Report | _PulsesEnd) -> str:
    if isinstance(report, AcousticPassage):
        return utc_text((utc_seconds(report.utc) or 0) + made_after_s(report))
    return report.utc or ""


def _ships(log: NmeaLog, surroundings: Surroundings, start_s: float | None, tells: bool) -> Iterator[Vessel]:
    yield from recorded.ships_in(log, surroundings.moored, 0 if log.dated else (start_s or 0) - log.start_s)
    for notice in log.notices if tells else ():
        tell(f"{log.name}: {notice}.")


def _findings(
    blocks: Iterable[Pulses], given: Recordings, surroundings: Surroundings, start_s: float | None
) -> Iterator[Report]:
    sorter = PulseSorter(given.bundle, given.engine)
    log = recorded.Replay(given.nmea, surroundings, 0, not given.true_bearings, tell) if given.nmea else None
    return recorded.locate(blocks, sorter, surroundings, log, start_s)


def _passages(
    archive: Archive, teacher: Teacher | None, ahead_s: float, needs_date: bool, listener: Listener
) -> Iterator[AcousticPassage]:
    """Recordings with no date are laid far apart if they are all that there is, and are otherwise left out."""
    matches = teacher.match(archive) if teacher else []
    undated_s: dict[tuple[int, int], float] = {}
    next_s = 0.0
    for number, found in enumerate(archive.passages):
        stretch, where = archive.stretch_of(found), (found.stream, found.stretch)
        stream, match = archive.streams[found.stream], matches[number] if matches else Match("no AIS")
        if (zero_s := stretch.utc_s(-found.zero_s)) is None:
            if where not in undated_s:
                undated_s[where], next_s = next_s, next_s + stretch.seconds + 2 * KEEP_S
                if needs_date:
                    tell(f"{stretch.pieces[0].path} has no time, so its passages are left out.")
            if needs_date:
                listener(stream, found, match, found.passage)
                continue
            zero_s = undated_s[where]
        elif teacher:
            ahead_s = teacher.ahead_s(found.stream, zero_s + (found.passage.closest_s or 0)) or 0
        passage = dated(replace(found.passage, **match.fields), (zero_s - ahead_s).__add__)
        listener(stream, found, match, passage)
        yield passage


def has_date(utc: str | None) -> bool:
    return utc is not None and utc >= utc_text(EARLIEST_S)
