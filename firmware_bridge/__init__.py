"""How data gets in and out: the wire protocol, serial ports, and recordings."""

from skerry.firmware_bridge.errors import SkerryError
from skerry.firmware_bridge.framing import Frame, FrameDecoder
from skerry.firmware_bridge.pulse_table import read_pulses
from skerry.firmware_bridge.records import decode_audio, decode_pulses
from skerry.firmware_bridge.wire import AudioBlock, encode_audio, encode_pulses

__all__ = [
    "AudioBlock",
    "Frame",
    "FrameDecoder",
    "SkerryError",
    "decode_audio",
    "decode_pulses",
    "encode_audio",
    "encode_pulses",
    "read_pulses",
]
