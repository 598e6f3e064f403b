"""Knowing a capture by its first bytes. This stands apart from the reader, which takes long to import."""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

from sigsift.atomic import PathLike

GZIP, PCAPNG = b"\x1f\x8b", b"\n\r\r\n"
PCAP_TICKS = {b"\xa1\xb2\xc3\xd4": 10**6, b"\xa1\xb2\x3c\x4d": 10**9}  # a second; reversed if little-endian


def is_capture(path: PathLike) -> bool:
    """Whether a file is meant as a packet capture, whatever it is called."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file, suppress(OSError, EOFError, zlib.error):
        magic = (gzip.open(file) if file.peek(2)[:2] == GZIP else file).read(4)  # noqa: SIM115 (closed with file)
        if magic == PCAPNG or magic in PCAP_TICKS or magic[::-1] in PCAP_TICKS:
            return True
    return Path(path).suffix.lower() in (".pcap", ".pcapng")
