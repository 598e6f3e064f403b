import gzip
import io
import ipaddress
import struct

import dpkt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigsift import InputError
from sigsift.io import pcap_records
from sigsift.io.pcap import Capture, describe_capture, station_name
from sigsift.io.pcap_links import PACKET, RECENT_FRAMES, number
from sigsift.io.pcap_magic import is_capture
from tests import captures as make

PACKETS = make.traffic(60, 4)
FRAMES = make.frames(PACKETS)


def listed(source):
    packets = (source if isinstance(source, Capture) else Capture(source)).read()
    ends = [packets[end][:, 1] & 0xFF for end in ("source", "destination")]
    return np.column_stack([packets["time"], *ends, packets["size"]]).tolist()


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time."""

    def __init__(self, data, step):
        self.data, self.step = io.BytesIO(data), step

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: self.step])


@pytest.mark.parametrize("name", make.LINKS)
def test_a_packet_has_the_same_size_on_every_link(name):
    link, frames = make.LINKS[name][0], make.frames(PACKETS, name)
    assert listed(make.pcap(frames, link)) == listed(make.pcapng(frames, link)) == PACKETS
    if name != "unstated checksum":  # which shows only in whole frames
        assert listed(make.pcap(frames, link, snap=80)) == PACKETS


def test_padding_is_left_out_of_packets_other_than_ip():
    sizes = {"0806000108000604": 28, "888e01010000": 4, "8863110900000004": 10, "0026424203": 38}
    frames = [(0, (make.mac(1) + make.mac(2) + bytes.fromhex(body)).ljust(60, b"\0")) for body in sizes]
    assert [packet[3] for packet in listed(make.pcap(frames))] == list(sizes.values())


@pytest.mark.parametrize("container", [make.pcap, make.pcapng])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nano", [False, True])
def test_byte_orders_clocks_gzip_and_pipes(container, order, nano, tmp_path):
    packets = [[time + 123 * nano, *rest] for time, *rest in PACKETS]
    data = container(make.frames(packets), 1, order, nano)
    for contents in data, gzip.compress(data):
        (path := tmp_path / "no-suffix").write_bytes(contents)
        assert is_capture(path)
        assert listed(path) == listed(Trickle(contents, 1 if nano else 333)) == packets


def test_interfaces_sections_and_other_blocks():
    frame, radio = make.ethernet(1, 2, 100), make.LINKS["radiotap"][1](3, 4, 200)
    old_style = struct.pack(">HH4I", 0, 7, 0, 9, 100, 100) + make.ipv4(5, 6, 100)
    capture = Capture(
        make.section()
        + make.interface(1)
        + make.packet_block(5, frame)
        + make.interface(127, resolution=0x80 + 10, epoch=100)
        + make.interface(201)
        + make.block(0xBAD, bytes(700_000))
        + make.packet_block(1536, radio, 1)
        + make.packet_block(0, frame, 2)
        + make.block(3, struct.pack("<I", len(frame)) + frame)
        + make.section(">")
        + make.interface(101, ">", 3)
        + make.block(2, old_style, ">")
    )
    assert listed(capture) == [[5000, 1, 2, 100], [101_500_000_000, 3, 4, 200], [9_000_000, 5, 6, 100]]
    assert (capture.n_packets, capture.links) == (5, {"Ethernet": 1, "radiotap": 1, "raw IP": 1})
    assert "no time stamp" in capture.notes[0]
    assert "link type 201" in capture.notes[1]


def test_only_new_and_sound_data_frames_count():
    def data(size, radio=0, **options):
        return make.radiotap(radio) + make.wifi(1, 2, size, "ccmp", **options)

    beacon, null, acknowledgement = (
        make.radiotap(0) + bytes([kind]) + bytes(99) for kind in (0x80, 0xC8, 0xD4)
    )
    frames = [beacon, null, acknowledgement, data(50, 0x40), data(60, sequence=1), data(70, sequence=2)]
    frames += [
        data(60, sequence=1, flags=8),
        data(80, sequence=3, flags=8),
    ]  # the second was not heard before
    assert Capture(make.pcap(enumerate(frames), 127)).read()["size"].tolist() == [60, 70, 80]


def test_names_of_stations():
    arp, offloaded = make.mac(2) + make.mac(1) + b"\x08\x06" + bytes(28), bytearray(make.ethernet(1, 2, 9000))
    offloaded[16:18] = b"\0\0"
    packets = Capture(
        make.pcap(enumerate([arp, offloaded, bytes(12) + b"\x86\xdd" + make.ipv6(1, 2, 50)]))
    ).read()
    assert [*map(station_name, packets["source"])] == ["02:00:00:00:00:01", "10.0.0.1", "fe80::1"]
    assert packets["size"].tolist() == [28, 9000, 50]


@pytest.mark.parametrize("container", [make.pcap, make.pcapng])
def test_a_cut_gives_the_packets_before_it_and_says_so(container):
    whole, start = container(FRAMES[:3]), len(container(FRAMES[:2]))
    for end in range(start, len(whole)):
        assert listed(capture := Capture(whole[:end])) == PACKETS[:2]
        assert ("is cut off; the 2 packets" in "".join(capture.notes)) == (end > start)
    zipped = Capture(gzip.compress(container(FRAMES))[:-300])
    assert 10 < len(packets := listed(zipped)) < 60
    assert packets == PACKETS[: len(packets)]
    assert zipped.is_cut


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"time,size\n1,2\n", "is not a pcap"),
        (gzip.compress(b"hello, world"), "is not a pcap"),
        (make.pcap([])[:10], "inside its header"),
        (make.pcap(FRAMES, 201), "link type 201.*it reads Ethernet"),
        (make.pcap(FRAMES[:2]) + b"\xff" * 99, "damaged at byte [0-9]+, after 2 packets"),
        (make.pcapng(FRAMES[:2]) + make.packet_block(0, b"", 5), "after 2 packets"),
        (make.pcapng(FRAMES[:1])[:-1] + b"\1", "damaged"),
        (gzip.compress(make.pcap(FRAMES))[:-8] + bytes(8), "CRC"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_named(contents, message, tmp_path):
    (tmp_path / "x.pcap").write_bytes(contents)
    with pytest.raises(InputError, match=f"x.pcap: .*{message}"):
        Capture(tmp_path / "x.pcap").read()


def test_a_description():
    facts = describe_capture(make.pcapng(FRAMES))
    assert (facts["format"], facts["packets"], facts["links"]) == ("pcapng", 60, {"Ethernet": 60})
    assert facts["data_bytes"] == sum(packet[3] for packet in PACKETS)
    assert_allclose(facts["duration"], (PACKETS[-1][0] - PACKETS[0][0]) / 1e9)
    assert describe_capture(make.pcap([]))["packets"] == 0


def mutations(data, rng, count):
    for _ in range(count):
        mutated = np.frombuffer(data, np.uint8)[: rng.integers(len(data) // 2, len(data) + 9)].copy()
        places = rng.integers(0, len(mutated), rng.integers(1, 12))
        mutated[places] = rng.choice([0, 1, 0x80, 0xFF, rng.integers(256)], len(places))
        yield mutated


@pytest.mark.parametrize("name", make.LINKS)
def test_mutated_files_are_read_or_refused(name, rng):
    frames, link = [(time, frame[:90]) for time, frame in make.frames(PACKETS[:3], name)], make.LINKS[name][0]
    for data in make.pcap(frames, link), make.pcapng(frames, link), gzip.compress(make.pcap(frames, link)):
        for mutated in mutations(data, rng, 100):
            try:
                packets = Capture(mutated.tobytes()).read()
            except InputError:
                continue
            assert (packets["size"] > 0).all()
            assert (packets["time"] >= 0).all()


@pytest.mark.parametrize("name", make.LINKS)
def test_no_byte_outside_the_data_is_looked_at_or_written(name, rng):
    def walk(data, filler):
        memory, packets = np.full(len(data) + 140_000, filler, np.uint8), np.zeros(4, PACKET)
        memory[70_000:-70_000] = data
        interfaces = np.array([(make.LINKS[name][0], 10**6, 0, -1, 0, 0)], pcap_records.INTERFACE)
        recent = np.zeros(RECENT_FRAMES, np.int64)
        result = pcap_records.walk(memory[70_000:-70_000], False, False, interfaces, recent, packets[1:3])
        assert not any(packets[[0, 3]].tobytes())
        return result, packets.tobytes()

    frame = make.LINKS[name][1](1, 2, 60)
    for mutated in [*mutations(frame, rng, 100), *(np.frombuffer(frame[:n], np.uint8) for n in range(90))]:
        data = np.frombuffer(make.pcap([(10**9, mutated.tobytes())])[24:], np.uint8)
        assert walk(data, 0) == walk(data, 0xFF)


def test_a_number_outside_the_data_is_zero():
    data = np.arange(1, 9, dtype=np.uint8)
    assert [number(data, at, 4) for at in (-1, 5, 8, 2**62)] == [0] * 4


def test_real_captures_agree_with_dpkt(data):
    parsers = {1: dpkt.ethernet.Ethernet, 113: dpkt.sll.SLL, 101: dpkt.ip.IP}
    for path in sorted(data.glob("captures/*")):
        packets = (capture := Capture(path)).read()
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            records = list(reader := dpkt.pcap.UniversalReader(file))
        assert capture.n_packets == len(records), path
        if parse := parsers.get(reader.datalink()):
            inner = [(float(t), parse(f) if parse is dpkt.ip.IP else parse(f).data) for t, f in records]
            is_ip = [isinstance(ip, dpkt.ip.IP) for _, ip in inner]
            ours, theirs = packets[is_ip], [pair for pair, wanted in zip(inner, is_ip, strict=True) if wanted]
            assert_allclose(ours["time"] / 1e9, [time for time, _ in theirs], rtol=0, atol=1e-6)
            assert_array_equal(ours["size"], [ip.len for _, ip in theirs])
            assert [*map(station_name, ours["source"])] == [
                str(ipaddress.ip_address(ip.src)) for _, ip in theirs
            ]


def test_real_encrypted_frames_have_the_sizes_of_the_packets_inside(data):
    """ARP is 28 bytes long. The network sends it under CCMP to one station, and under TKIP to all."""
    packets = Capture(data / "captures/wifi_wpa-Induction.pcap").read()
    is_group = packets["destination"][:, 1] >> 40 & 1 == 1
    assert 28 in packets["size"][is_group]
    assert 28 in packets["size"][~is_group]
    assert packets["size"].max() == 1500
