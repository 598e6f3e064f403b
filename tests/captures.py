"""Frames and capture files, built byte by byte from the specifications."""

import struct
import zlib

import numpy as np

SNAP = bytes.fromhex("aaaa030000000800")
CIPHERS = {  # what stands before and after the LLC header and the packet
    "ccmp": (bytes.fromhex("0700002000000000"), 8),
    "tkip": (bytes.fromhex("0121052000000000"), 12),
    "wep": (bytes.fromhex("12345600"), 4),
}


def mac(station):
    return bytes([2, 0, 0, 0, 0, station])


def ipv4(a, b, size):
    return struct.pack(">HH4xH2xII", 0x4500, size, 0x40FD, 0x0A000000 + a, 0x0A000000 + b).ljust(size, b"\1")


def ipv6(a, b, size):
    head = struct.pack(">IHH", 6 << 28, size - 40, 0x3B40) + b"".join(
        b"\xfe\x80" + bytes(13) + bytes([s]) for s in (a, b)
    )
    return head.ljust(size, b"\1")


def ethernet(a, b, size, tags=b""):
    return (mac(b) + mac(a) + tags + b"\x08\0" + ipv4(a, b, size)).ljust(60, b"\0")


def wifi(a, b, size, cipher=None, fcs=False, qos=False, pad=0, flags=0, sequence=0, extra=0):
    head = bytes([0x88 if qos else 0x08, flags | 0x40 * bool(cipher), 0, 0]) + mac(b) + mac(a) + mac(99)
    head += struct.pack("<H", sequence << 4) + bytes(extra + 2 * qos + pad)
    body = (
        CIPHERS[cipher][0] + b"\xee" * (8 + size + CIPHERS[cipher][1]) if cipher else SNAP + ipv4(a, b, size)
    )
    return head + body + struct.pack("<I", zlib.crc32(head + body)) * fcs


def radiotap(flags):
    """With a second word of present fields, so that the timer needs padding."""
    return struct.pack("<HHII4xQB", 0, 25, 0x80000003, 0, 2**64 - 1, flags)


def ppi(flags):
    return struct.pack("<HHIHH3xHHQH10x", 0, 39, 105, 30000, 3, 2, 20, 0, flags)


LINKS = {  # each one's type, and its frame of a packet from station a to station b
    "ethernet": (1, ethernet),
    "vlan": (1, lambda *p: ethernet(*p, tags=bytes.fromhex("88a8000181000002"))),
    "pppoe": (1, lambda *p: bytes(12) + bytes.fromhex("88641100000100000021") + ipv4(*p)),
    "cooked": (113, lambda *p: bytes(14) + b"\x08\0" + ipv4(*p)),
    "cooked 2": (276, lambda *p: b"\x08\0" + bytes(18) + ipv4(*p)),
    "raw": (101, ipv4),
    "raw 6": (229, ipv6),
    "loopback": (0, lambda *p: b"\2\0\0\0" + ipv4(*p)),
    "open": (105, lambda *p: wifi(*p, fcs=True)),
    "wep": (105, lambda *p: wifi(*p, "wep")),
    "unstated checksum": (105, lambda *p: wifi(*p, "ccmp", fcs=True)),
    "four addresses": (105, lambda *p: wifi(*p, "ccmp", qos=True, flags=0x83, extra=10)),
    "radiotap": (127, lambda *p: radiotap(0x10) + wifi(*p, "ccmp", fcs=True, qos=True)),
    "radiotap, padded": (127, lambda *p: radiotap(0x20) + wifi(*p, "tkip", qos=True, pad=2)),
    "radiotap, bare": (127, lambda *p: struct.pack("<HHI", 0, 8, 0) + wifi(*p, "ccmp")),
    "ppi": (192, lambda *p: ppi(1) + wifi(*p, "ccmp", fcs=True)),
}


def traffic(n, n_stations=2, seed=0):
    """(time in ns, sender, receiver, size) between station 1 and the others, at whole microseconds."""
    rng = np.random.default_rng(seed)
    times = (1_700_000_000 * 10**6 + np.cumsum(rng.integers(0, 9000, n))) * 1000
    others, is_up = rng.integers(2, n_stations + 1, n), rng.random(n) < 0.4
    ends = np.where(is_up, others, 1), np.where(is_up, 1, others)
    return np.column_stack([times, *ends, rng.integers(41, 400, n)]).tolist()


def frames(packets, name="ethernet"):
    return [(time, LINKS[name][1](*rest)) for time, *rest in packets]


def pcap(timed_frames, link=1, order="<", nano=False, snap=65535):
    parts = [struct.pack(order + "IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, snap, link)]
    for time, frame in timed_frames:
        stamp = time // 10**9, time % 10**9 // (1 if nano else 1000)
        parts += [struct.pack(order + "4I", *stamp, len(frame[:snap]), len(frame)), frame[:snap]]
    return b"".join(parts)


def block(kind, body, order="<"):
    size = struct.pack(order + "I", 12 + len(body) + -len(body) % 4)
    return struct.pack(order + "I", kind) + size + body + bytes(-len(body) % 4) + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link, order="<", resolution=6, epoch=0):
    return block(1, struct.pack(order + "HHIHHB3xHHqI", link, 0, 0, 9, 1, resolution, 14, 8, epoch, 0), order)


def packet_block(ticks, frame, index=0, order="<"):
    return block(
        6, struct.pack(order + "5I", index, *divmod(ticks, 2**32), len(frame), len(frame)) + frame, order
    )


def pcapng(timed_frames, link=1, order="<", nano=False):
    blocks = [packet_block(time // (1 if nano else 1000), frame, 0, order) for time, frame in timed_frames]
    return section(order) + interface(link, order, 9 if nano else 6) + b"".join(blocks)
