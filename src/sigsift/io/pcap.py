"""Reading packet captures, pcap or pcapng, from a file or a pipe and in constant memory."""

import gzip
import io
import ipaddress
import os
import struct
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.io import pcap_records as records
from sigsift.io.pcap_links import IPV4, LINK_NAMES, MAC, PACKET, RECENT_FRAMES, UNSTATED
from sigsift.io.pcap_magic import GZIP, PCAP_TICKS, PCAPNG

Source = PathLike | BinaryIO | bytes
_BATCH = 1 << 14  # packets
_READ = 1 << 18  # bytes: they are still in the processor's cache when they are decoded
_FULL_PIPE = 1 << 16
_MOST_INTERFACES = 4096
_BIG_ENDIAN = {b"\x1a\x2b\x3c\x4d": True, b"\x4d\x3c\x2b\x1a": False}
_RESOLUTION, _CHECKSUM, _EPOCH = 9, 13, 14  # options of an interface


class Capture:
    """A capture file, "-" for standard input, an open binary file, or a file's contents.

    Iterating gives arrays of the packets that carry data, with the fields `time` (ns since 1970), `source`,
    `destination` (see `station_name`) and `size`, the bytes of the network-layer packet. Afterwards,
    `n_packets` counts all frames, `n_data` those that were given, and `links` the frames by link type.
    """

    def __init__(self, source: Source) -> None:
        self._source, self.paths = source, []
        if isinstance(source, str | Path) and str(source) == "-":
            if sys.stdin.isatty():
                raise InputError("-: pipe a capture to standard input, or name a file")
            self._source, self.name = sys.stdin.buffer, "standard input"
        elif isinstance(source, str | os.PathLike):
            self.name, self.paths = str(source), [Path(source).expanduser()]
            if not self.paths[0].exists():
                raise InputError(f"{source}: no such file")
        else:
            self.name = str(getattr(source, "name", "the capture"))
        self._start()

    def _start(self) -> None:
        self.n_packets = self.n_data = self._untimed = self._offset = 0
        self.links: dict[str, int] = {}
        self.notes: list[str] = []
        self.is_cut = False
        self._frames: Counter[int] = Counter()
        self._interfaces = np.zeros(0, records.INTERFACE)
        self._buffer = np.empty(_READ, np.uint8)
        self._data = self._buffer[:0]  # read, and not yet used

    def __iter__(self) -> Iterator[np.ndarray]:
        self._start()
        try:
            with ExitStack() as stack:
                self._file: Any = (
                    io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source
                )
                if self.paths:
                    self._file = stack.enter_context(self.paths[0].open("rb"))
                self._is_live = not self._file.seekable()
                if self._peek(2) == GZIP:
                    self._file = stack.enter_context(gzip.open(_Rewound(self._data.tobytes(), self._file)))  # type: ignore[call-overload]
                    self._data = self._data[:0]
                yield from self._batches()
            self._conclude()
        except (InputError, OSError, zlib.error) as error:
            raise InputError(f"{self.name}: {getattr(error, 'strerror', None) or error}") from error

    def read(self) -> np.ndarray:
        """All the packets at once."""
        return np.concatenate([np.empty(0, PACKET), *self])

    def _batches(self) -> Iterator[np.ndarray]:
        self._file_header()
        recent = np.zeros(RECENT_FRAMES, np.int64)
        packets, count, has_ended = np.empty(_BATCH, PACKET), 0, False
        while not has_ended:
            why, used, added, untimed = records.walk(
                self._data, self._is_ng, self._big, self._interfaces, recent, packets[count:]
            )
            self._skip(used)
            count, self._untimed = count + added, self._untimed + untimed
            may_wait = why == records.NEEDS_BYTES and self._is_live and self._last_read < _FULL_PIPE
            if count and (why == records.FULL or may_wait):
                self.n_data += count
                yield packets[:count]
                packets, count = np.empty(_BATCH, PACKET), 0
            if why == records.DAMAGED:
                raise self._damage()
            if why != records.FULL:
                has_ended = not (self._header_block() if why == records.HEADER else self._read_more())
        self.is_cut |= len(self._data) > 0
        self.n_data += count
        if count:
            yield packets[:count]

    def _read_more(self) -> bool:
        held = len(self._data)
        if len(self._buffer) < held + _READ:
            self._buffer = np.empty(2 * (held + _READ), np.uint8)
        self._buffer[:held] = self._data
        self._last_read = 0
        try:
            read = getattr(self._file, "readinto1", self._file.readinto)
            self._last_read = read(self._buffer[held : held + _READ].data)
        except EOFError:  # inside a gzip stream
            self.is_cut = True
        except KeyboardInterrupt:  # the usual end of a live capture
            if not self._is_live:
                raise
        self._data = self._buffer[: held + self._last_read]
        return self._last_read > 0

    def _peek(self, size: int) -> bytes:
        """The next bytes; fewer at the end."""
        while len(self._data) < size and self._read_more():
            pass
        return self._data[:size].tobytes()

    def _skip(self, size: int) -> None:
        self._data, self._offset = self._data[size:], self._offset + size

    def _unpack(self, layout: str, data: bytes, at: int = 0) -> tuple[Any, ...]:
        try:
            return struct.unpack_from("<>"[self._big] + layout, data, at)
        except struct.error:
            raise self._damage() from None

    def _damage(self) -> InputError:
        frames = self._frames.total() + self._interfaces["frames"].sum()
        return InputError(f"is damaged at byte {self._offset:,}, after {frames:,} packets")

    def _file_header(self) -> None:
        header = self._peek(24)
        magic = header[:4]
        self._is_ng, self._big = magic == PCAPNG, magic in PCAP_TICKS
        if not (self._is_ng or self._big or magic[::-1] in PCAP_TICKS):
            raise InputError("is not a pcap or pcapng capture" if header else "is empty")
        if len(header) < 24:
            raise InputError("is cut off inside its header")
        self.format = "pcapng" if self._is_ng else "pcap"
        if not self._is_ng:
            (link,) = self._unpack("I", header, 20)
            checksum = 2 * (link >> 28) if link & 1 << 26 else UNSTATED
            self._add_interface(link & 0xFFFF, PCAP_TICKS[magic if self._big else magic[::-1]], 0, checksum)
            self._skip(24)

    def _header_block(self) -> bool:
        """Take in the pcapng block that begins a section or describes an interface, if it is whole."""
        start = self._peek(12)
        if is_section := start[:4] == PCAPNG:
            if start[8:] not in _BIG_ENDIAN:
                raise self._damage()
            self._big = _BIG_ENDIAN[start[8:]]
            self._close_section()
        (size,) = self._unpack("I", start, 4)
        if not 20 <= size <= records.LONGEST_RECORD:
            raise self._damage()
        if len(block := self._peek(size)) < size:
            return False
        if not is_section:
            self._describe_interface(block)
        self._skip(size)
        return True

    def _describe_interface(self, block: bytes) -> None:
        options, at = {}, 16
        while at + 8 <= len(block):
            code, size = self._unpack("HH", block, at)
            options[code] = block[at + 4 : at + 4 + size]
            at += 4 + size + -size % 4
        (resolution,) = self._unpack("B", options.get(_RESOLUTION, b"\x06"))
        (epoch,) = self._unpack("q", options.get(_EPOCH, bytes(8)))
        ticks = (2 if resolution & 0x80 else 10) ** (resolution & 0x7F)
        if ticks >= 1 << 63:
            raise self._damage()
        # Writers differ on whether this option counts bits or bytes.
        checksum = min(self._unpack("B", options[_CHECKSUM])[0], 4) if _CHECKSUM in options else UNSTATED
        self._add_interface(self._unpack("H", block, 8)[0], ticks, epoch, checksum)

    def _add_interface(self, link: int, ticks: int, epoch: int, checksum: int) -> None:
        if len(self._interfaces) == _MOST_INTERFACES:
            raise InputError(f"has more than {_MOST_INTERFACES:,} interfaces")
        added = np.array([(link, ticks, epoch, checksum, 0, 0)], records.INTERFACE)
        self._interfaces = np.concatenate([self._interfaces, added])

    def _close_section(self) -> None:
        for link, frames in self._interfaces[["link", "frames"]].tolist():
            self._frames[link] += frames
        self._interfaces = self._interfaces[:0]

    def _conclude(self) -> None:
        self._close_section()
        self.n_packets = self._frames.total() + self._untimed
        faults = [f"{self._untimed:,} packets have no time stamp"] if self._untimed else []
        for link, frames in (+self._frames).items():
            if name := LINK_NAMES.get(link):
                self.links[name] = self.links.get(name, 0) + frames
            else:
                faults.append(f"{frames:,} packets have link type {link}, which sigsift cannot read")
        if faults and not self.links:
            raise InputError(f"{faults[0]}; it reads {', '.join(dict.fromkeys(LINK_NAMES.values()))}")
        self.notes += [f"{self.name}: {fault}; they were left out" for fault in faults]
        if self.is_cut:
            self.notes.append(
                f"{self.name} is cut off; the {self.n_packets:,} packets before the cut were read"
            )


class _Rewound:
    """A file with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, file: Any) -> None:
        self._start, self._read = start, getattr(file, "read1", file.read)

    def read(self, size: int) -> bytes:
        given, self._start = self._start[:size], self._start[size:]
        return given or self._read(size)


def station_name(station: Any) -> str:
    """A packet's `source` or `destination` as an IP or a MAC address."""
    top, rest = map(int, station)
    if top == MAC and 0 <= rest < 1 << 48:
        return rest.to_bytes(6).hex(":")
    is_short = top == IPV4 and 0 <= rest < 1 << 32
    return str(ipaddress.ip_address(rest.to_bytes(4) if is_short else struct.pack(">qq", top, rest)))


def describe_capture(source: Source) -> dict[str, Any]:
    """What a capture holds: its format, its frames by link type, and how much data over how long."""
    capture, first, last, size = Capture(source), sys.maxsize, 0, 0
    for packets in capture:
        first, last = min(first, int(packets["time"].min())), max(last, int(packets["time"].max()))
        size += int(packets["size"].sum())
    return {
        "kind": "capture",
        "format": capture.format,
        "packets": capture.n_packets,
        "links": capture.links,
        "data_packets": capture.n_data,
        "data_bytes": size,
        "start": first / 1e9 if capture.n_data else None,
        "duration": max(last - first, 0) / 1e9,
        "cut": capture.is_cut,
        "notes": capture.notes,
    }
