"""Plays frames into a channel, with no port."""


def play(channel, frames, kind):
    reports = [report for data in frames for report in channel.feed(data)] + channel.finish()
    return [report for report in reports if isinstance(report, kind)], channel.link


def spoil(data):
    return data[:50] + bytes([data[50] % 255 + 1]) + data[51:]
