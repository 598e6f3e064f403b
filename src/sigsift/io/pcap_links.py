"""Finding a frame's two stations and the size of the packet that it carries, on each link type.

The size is that of the network-layer packet, usually IP: no radio or link header, padding, cipher
overhead or checksum. numba checks no bounds, so a frame's bytes are read through `number` alone.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sigsift.jit import inline, subroutine

# The numbers are those of tcpdump.org's registry of link types.
ETHERNET, WIFI, COOKED, RADIOTAP, PPI, COOKED_2 = 1, 105, 113, 127, 192, 276
LOOPBACK, RAW = (0, 108), (12, 14, 101, 228, 229)
LINK_NAMES = (
    {ETHERNET: "Ethernet", WIFI: "802.11", RADIOTAP: "radiotap", PPI: "PPI"}
    | dict.fromkeys([COOKED, COOKED_2], "Linux cooked")
    | dict.fromkeys(RAW, "raw IP")
    | dict.fromkeys(LOOPBACK, "loopback")
)

# A station is 128 bits: an IPv6 address, or one of these marks and then an IPv4 or a MAC address.
IPV4, MAC = -4, -6
PACKET = np.dtype(
    [("time", "i8"), ("source", "i8", 2), ("destination", "i8", 2), ("size", "i8")]  # ns since 1970; bytes
)
UNSTATED = -1  # whether frames end in a checksum
RECENT_FRAMES = 1024  # remembered, to know a retransmission; fewer than the 4,096 sequence numbers
_CHECKSUM_TRIALS = 32
_SNAP = 8  # bytes of the LLC header before each packet on 802.11

Record = Any  # one element of a structured array


@intrinsic
def _load(_: Any, data: Any, at: Any, width: Any, big: Any) -> Any:
    """One unaligned load. LLVM does not make that of a loop over bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, at, width, big = arguments
        start = builder.gep(context.make_array(signature.args[0])(context, builder, array).data, [at])
        word = cgutils.alloca_once_value(builder, at.type(0))
        cgutils.raw_memcpy(builder, word, start, width, 1)
        little = builder.load(word)  # numba runs on little-endian processors alone
        spare = builder.sub(at.type(64), builder.mul(width, at.type(8)))
        return builder.select(big, builder.lshr(builder.bswap(little), spare), little)

    return types.int64(data, types.int64, types.int64, types.boolean), generate


@inline
def number(data: np.ndarray, at: int, width: int, big: bool = True) -> int:
    """The integer of 1 to 8 bytes at `at`, or 0 if they are not all inside the data."""
    return _load(data, at, width, big) if 0 <= at <= len(data) - width else 0


@subroutine
def decode(frame: np.ndarray, length: int, interface: Record, recent: np.ndarray, packet: Record) -> bool:
    """Fill in a packet's stations and size, or return False if the frame carries no new data.

    `frame` is what was captured of `length` bytes.
    """
    link, checksum, start, is_padded = interface["link"], interface["checksum"], 0, False
    if link == RADIOTAP:
        start, flags = number(frame, 2, 2, False), _radiotap_flags(frame)
        if start < 8 or (flags > 0 and flags & 0x40):  # failed its checksum
            return False
        link = WIFI
        if flags >= 0:
            checksum, is_padded = 4 if flags & 0x10 else 0, flags & 0x20 != 0
    elif link == PPI:
        start, link, flags = number(frame, 2, 2, False), number(frame, 4, 4, False), _ppi_flags(frame)
        if start < 8 or (flags > 0 and flags & 0x0C):  # failed its checksum, or could not be received
            return False
        if flags >= 0:
            checksum = 4 if flags & 1 else 0
    frame, length = frame[start:], length - start
    if link == WIFI:
        return _wifi(frame, length, checksum, is_padded, interface, recent, packet)
    return _wired(frame, length - max(checksum, 0), link, packet)


@inline
def _radiotap_flags(frame: np.ndarray) -> int:
    """The flags follow the words that say which fields are present, and an aligned 8-byte timer."""
    present, at = number(frame, 4, 4, False), 8
    if not present & 2:
        return UNSTATED
    while number(frame, at - 1, 1) & 0x80:
        at += 4
    return number(frame, (at + 7) // 8 * 8 + 8 if present & 1 else at, 1)


@inline
def _ppi_flags(frame: np.ndarray) -> int:
    """The flags of the field "802.11-Common", if there is one."""
    at, end, is_aligned = 8, min(number(frame, 2, 2, False), len(frame)), number(frame, 1, 1) & 1
    while at + 4 <= end:
        if number(frame, at, 2, False) == 2:
            return number(frame, at + 12, 2, False)
        at += 4 + number(frame, at + 2, 2, False)
        at += -at % 4 * is_aligned
    return UNSTATED


@inline
def _wifi(
    frame: np.ndarray,
    length: int,
    checksum: int,
    is_padded: bool,
    interface: Record,
    recent: np.ndarray,
    packet: Record,
) -> bool:
    kind, flags = number(frame, 0, 1), number(frame, 1, 1)
    if len(frame) < 24 or kind & 0x4F != 0x08:  # management, control, or data with no body
        return False
    receiver, sender, sequence = number(frame, 4, 6), number(frame, 10, 6), number(frame, 22, 2, False)
    body = 30 if flags & 3 == 3 else 24
    if kind & 0x80:  # quality of service, and perhaps high-throughput control
        body += 6 if flags & 0x80 else 2
    if is_padded:
        body += -body % 4

    identity = ((sender * 31 + receiver) << 8) ^ (length << 16) ^ sequence
    slot = (sender + 7 * receiver + (sequence >> 4)) % RECENT_FRAMES
    if flags & 0x08 and recent[slot] == identity:  # sent again, and heard the first time too
        return False
    recent[slot] = identity

    size = length - body - _SNAP - (_checksum(frame, length, interface) if checksum < 0 else checksum)
    if number(frame, body, 6) == 0xAAAA03000000:
        size = _stated_size(frame, body + _SNAP, number(frame, body + 6, 2), length - body - _SNAP) or size
    elif flags & 0x40:
        size -= _cipher_overhead(number(frame, body, 4))
    return _fill(packet, MAC, sender, MAC, receiver, size)


@inline
def _cipher_overhead(header: int) -> int:
    """The cipher shows in the layout of its first four bytes. If they were not captured, it is CCMP."""
    if header and not header & 0x20:
        return 8  # WEP
    is_tkip = (header >> 16) & 0xFF == ((header >> 24) | 0x20) & 0x7F and (header >> 8) & 0xFF != 0
    return 20 if is_tkip else 16


@inline
def _checksum(frame: np.ndarray, length: int, interface: Record) -> int:
    """Where no header says whether frames end in their CRC-32, the first whole frames show it."""
    if len(frame) == length and interface["trials"] < _CHECKSUM_TRIALS:
        interface["trials"] += 1
        crc = 0xFFFFFFFF
        for i in range(length):
            crc ^= number(frame, i, 1)
            for _ in range(8):
                crc = (crc >> 1) ^ 0xEDB88320 * (crc & 1)
        if crc == 0xDEBB20E3:  # what is left after any message and its own CRC
            interface["checksum"] = 4
    return max(interface["checksum"], 0)


@inline
def _wired(frame: np.ndarray, length: int, link: int, packet: Record) -> bool:
    if link in (ETHERNET, COOKED, COOKED_2):
        at = 14 if link == ETHERNET else 16 if link == COOKED else 20
        protocol = number(frame, 0 if link == COOKED_2 else at - 2, 2)
    elif link in RAW or link in LOOPBACK:
        at = 4 if link in LOOPBACK else 0
        protocol = 0x86DD if number(frame, at, 1) >> 4 == 6 else 0x0800
    else:
        return False
    while protocol in (0x8100, 0x88A8, 0x9100):  # VLAN tags
        at, protocol = at + 4, number(frame, at + 2, 2)
    if protocol == 0x8864 and number(frame, at + 6, 2) in (0x21, 0x57):  # IP over PPPoE
        at, protocol = at + 8, 0x0800 if number(frame, at + 6, 2) == 0x21 else 0x86DD

    size = _stated_size(frame, at, protocol, length - at)
    if size and protocol == 0x0800 and len(frame) >= at + 20:
        return _fill(packet, IPV4, number(frame, at + 12, 4), IPV4, number(frame, at + 16, 4), size)
    if size and protocol == 0x86DD and len(frame) >= at + 40:
        source, destination = number(frame, at + 16, 8), number(frame, at + 32, 8)
        return _fill(packet, number(frame, at + 8, 8), source, number(frame, at + 24, 8), destination, size)
    if link != ETHERNET or len(frame) < 14:  # the other links do not name both stations
        return False
    return _fill(packet, MAC, number(frame, 6, 6), MAC, number(frame, 0, 6), size or length - at)


@inline
def _stated_size(frame: np.ndarray, at: int, protocol: int, room: int) -> int:
    """The length that a packet's own header states, which leaves out padding; 0 if it states none."""
    version = number(frame, at, 1) >> 4
    if protocol == 0x0800 and version == 4:
        size = number(frame, at + 2, 2)
    elif protocol == 0x86DD and version == 6:
        size = number(frame, at + 4, 2) + 40
    elif protocol == 0x0806 and number(frame, at + 4, 1):  # ARP: two hardware and two network addresses
        size = min(8 + 2 * (number(frame, at + 4, 1) + number(frame, at + 5, 1)), room)
    elif protocol == 0x888E and len(frame) >= at + 4:  # EAPOL
        size = min(4 + number(frame, at + 2, 2), room)
    elif protocol in (0x8863, 0x8864) and len(frame) >= at + 6:  # PPPoE
        size = min(6 + number(frame, at + 4, 2), room)
    elif 0 < protocol <= 1500:  # 802.3 has a length in place of the type
        size = min(protocol, room)
    else:
        return 0
    return size or room  # left at 0 for the network card to fill in


@inline
def _fill(packet: Record, source_top: int, source: int, destination_top: int, to: int, size: int) -> bool:
    packet["source"][0], packet["source"][1] = source_top, source
    packet["destination"][0], packet["destination"][1] = destination_top, to
    packet["size"] = size
    return size > 0
