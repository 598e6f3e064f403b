"""The compiled walk over the records of a pcap file, or the blocks of a pcapng file."""

from typing import Any

import numpy as np

from sigsift.io.pcap_links import Record, decode, number
from sigsift.jit import compiled, inline

# An interface's clock counts `ticks` a second from `epoch`.
INTERFACE = np.dtype([(name, "i8") for name in ("link", "ticks", "epoch", "checksum", "trials", "frames")])
SECTION_BLOCK, INTERFACE_BLOCK, _OLD_PACKET_BLOCK, _SIMPLE_BLOCK, _PACKET_BLOCK = 0x0A0D0D0A, 1, 2, 3, 6
LONGEST_RECORD = 1 << 24  # bytes; capture programs stop at 262,144
NEEDS_BYTES, FULL, HEADER, DAMAGED = range(4)  # why a walk stopped
_LAST_SECOND = 1 << 33  # later ones would not fit in 63 bits of nanoseconds


@inline
def _word(data: np.ndarray, at: int, big: bool) -> int:
    return number(data, at, 4, big)


@inline
def _nanoseconds(seconds: int, ticks: int, interface: Record) -> int:
    whole, rest = divmod(np.uint64(ticks), np.uint64(interface["ticks"]))
    seconds, fraction = seconds + interface["epoch"] + np.int64(whole), rest * (1e9 / interface["ticks"])
    return min(max(seconds, 0), _LAST_SECOND) * 1_000_000_000 + int(fraction)


@inline
def _walk(
    data: np.ndarray,
    is_ng: bool,
    big: bool,
    interfaces: np.ndarray,
    recent: np.ndarray,
    packets: np.ndarray,
) -> tuple[int, int, int, int]:
    """Decode whole records into `packets`.

    Returns why it stopped, the bytes used, the packets filled in, and the frames that have no time stamp.
    """
    at = count = untimed = 0
    while count < len(packets):
        if len(data) - at < (12 if is_ng else 16):
            return NEEDS_BYTES, at, count, untimed
        kind, size = _word(data, at, big), _word(data, at + 4, big)
        if is_ng:
            if kind == SECTION_BLOCK:  # its byte order is not known yet
                return HEADER, at, count, untimed
            is_sound = size >= 12 and size % 4 == 0
            captured, length = _word(data, at + 20, big), _word(data, at + 24, big)
            start, seconds = at + 28, 0
            ticks = _word(data, at + 12, big) << 32 | _word(data, at + 16, big)
            index = number(data, at + 8, 2, big) if kind == _OLD_PACKET_BLOCK else _word(data, at + 8, big)
        else:
            captured, length = _word(data, at + 8, big), _word(data, at + 12, big)
            is_sound = kind + size + captured + length > 0
            start, seconds, ticks, index = at + 16, kind, size, 0
            kind, size = _PACKET_BLOCK, 16 + captured
        if not is_sound or size > LONGEST_RECORD:
            return DAMAGED, at, count, untimed
        if at + size > len(data):
            return NEEDS_BYTES, at, count, untimed
        if is_ng and _word(data, at + size - 4, big) != size:
            return DAMAGED, at, count, untimed
        if kind == INTERFACE_BLOCK:
            return HEADER, at, count, untimed
        if kind in (_PACKET_BLOCK, _OLD_PACKET_BLOCK):
            if index >= len(interfaces) or (is_ng and 32 + captured > size):
                return DAMAGED, at, count, untimed
            interface, packet = interfaces[index], packets[count]
            interface["frames"] += 1
            if decode(data[start : start + captured], max(length, captured), interface, recent, packet):
                packet["time"] = _nanoseconds(seconds, ticks, interface)
                count += 1
        untimed += kind == _SIMPLE_BLOCK
        at += size
    return FULL, at, count, untimed


@compiled
def walk(*arguments: Any) -> tuple[int, int, int, int]:
    """`_walk`, which as an inline function counts no references."""
    return _walk(*arguments)
