import io
import json
import os
import sys
import threading
import tracemalloc
from itertools import permutations
from pathlib import Path

import dpkt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigsift
from sigsift import InputError, drones
from sigsift.cli import main
from sigsift.cli.drones import show_capture
from sigsift.drones import Capture, simulate
from sigsift.io import read_table
from tests import captures as make
from tests.reference import drones as reference

ORDINARY = ["call", "film", "browsing", "game", "voice"]


def capture(packets, name="raw"):
    return make.pcap(make.frames(packets, name), make.LINKS[name][0], snap=80)


def merged(*files):
    return files[0] + b"".join(file[24:] for file in files[1:])


@pytest.fixture(scope="module")
def trained():
    return drones.train(
        [simulate("drone", 10, seed) for seed in (0, 1)], [simulate(k, 10) for k in ORDINARY[:4]]
    )


@pytest.mark.parametrize("one_way", [False, True])
@pytest.mark.parametrize("window", [4, 7, 100])
def test_features_equal_their_definitions(window, one_way, rng):
    packets = make.traffic(12 * window + 300, 5)
    for packet in packets[::9]:  # time stamps out of order
        packet[0] += int(rng.integers(-9, 9)) * 10**7
    expected = reference.features(packets, window, one_way)
    assert_allclose(
        drones.features(capture(packets), window, one_way).values, expected, rtol=1e-9, atol=1e-11
    )


def test_windows_run_on_across_batches():
    packets = make.traffic(40_000, 30)
    assert_allclose(
        drones.features(capture(packets)).values, reference.features(packets, 100, False), atol=1e-9
    )


def test_features_do_not_depend_on_the_link_or_on_the_addresses():
    packets = make.traffic(300)
    expected = drones.features(capture(packets)).values
    for name in "ethernet", "radiotap", "ppi", "cooked":
        assert_array_equal(drones.features(capture(packets, name)).values, expected)
    assert_array_equal(
        drones.features(capture([[t, 9 - a, 9 - b, s] for t, a, b, s in packets])).values, expected
    )


@pytest.mark.parametrize("gap", [0, 100_000_000])
def test_a_constant_one_way_flow(gap):
    (row,) = drones.features(
        capture([[1_700_000_000 * 10**9 + i * gap, 2, 1, 77] for i in range(100)])
    ).values
    block = np.outer([gap / 1e9, 77], [1, 0, 1, 0, 0, 0, 1, 1, 1]).ravel()
    assert_allclose(row, np.concatenate([block, np.zeros(18), block]), rtol=1e-15)


def test_a_flood_of_flows_keeps_the_busy_one_and_bounded_memory():
    def peak(n):
        records = np.frombuffer(simulate("voice", n / 100)[24:], ">u4").reshape(-1, 9).copy()
        records[np.arange(len(records)) % 10 > 0, 7] = np.arange(len(records))[
            np.arange(len(records)) % 10 > 0
        ]
        source = Capture(simulate("voice", 1)[:24] + records.tobytes())
        tracemalloc.start()
        assert sum(map(len, drones.iter_features(source))) == n // 1000
        assert "were dropped" in source.notes[0]
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    assert peak(400_000)[0] < 1.05 * peak(100_000)[0]


def test_a_new_flight_is_found_and_nothing_else_is(trained):
    assert trained.detection_rate > 0.9
    assert trained.false_alarm_rate == 0
    air = merged(*(simulate(kind, 10, seed=5) for kind in ["drone", *ORDINARY]))
    first, *rest = flows = drones.scan(air, trained.model).flows
    verdicts = {min(flow.stations, key=len): flow.verdict for flow in flows}
    assert [verdicts[f"192.0.2.{i}"] for i in range(1, 7)] == ["drone", *["other"] * 4, "unfamiliar"]
    assert 0 < first.time_to_detection < 2
    assert first.score > 0.5 > max(flow.score for flow in rest)
    assert all(flow.time_to_detection is None for flow in rest)


def test_a_detector_carries_over_to_encrypted_wifi_with_losses(trained, rng):
    packets = Capture(simulate("drone", 8, seed=9)).read()
    ends = [packets[end][:, 1] & 0xFF for end in ("source", "destination")]
    heard = np.column_stack([packets["time"], *ends, packets["size"]])[rng.random(len(packets)) > 0.2]
    result = drones.scan(capture(heard.tolist(), "radiotap"), trained.model)
    assert [flow.verdict for flow in result.flows] == ["drone"]
    assert "trained on raw IP, not on radiotap" in result.notes[0]


def test_validation_never_sees_what_it_is_tested_on():
    """With arbitrary labels, only a leak could find the drones."""
    odd = [simulate("film", 10), simulate("voice", 10)]
    result = drones.train([*odd, odd[0]], simulate("game"))
    assert result.detection_rate == 0
    assert result.false_alarm_rate is None
    assert all(words in " ".join(result.notes) for words in ("counts once", "holds one flow", "resembles"))
    by_flow = drones.train(merged(*odd), simulate("game"))
    assert (len(by_flow.held_out), by_flow.detection_rate) == (2, 0)


def test_what_cannot_be_trained_on(tmp_path):
    with pytest.raises(InputError, match="too, as a drone"):
        drones.train(simulate("drone", 3), simulate("drone", 3))
    with pytest.raises(InputError, match="smaller --window"):
        drones.train(simulate("drone", 0.1), simulate("call", 3))
    with pytest.raises(InputError, match="window must be"):
        drones.features(simulate("drone", 1), window=1)
    (path := tmp_path / "a:b.pcap").write_bytes(merged(simulate("drone", 3), simulate("voice", 3)))
    with pytest.raises(InputError, match=r"no flow of 10.0.0.1 .*192.0.2.6"):
        drones.train(f"{path}:10.0.0.1", simulate("call", 3))
    chosen = drones.train(f"{path}:192.0.2.1", simulate("call", 3))
    assert [flow["stations"] for flow in chosen.drone_flows] == [("192.0.2.1", "192.0.2.100")]
    assert [flow.verdict for flow in drones.scan(path, chosen.model).flows] == ["drone", "unfamiliar"]
    both = drones.train(f"{path}:192.0.2.1", path)
    assert [flow.verdict for flow in drones.scan(path, both.model).flows] == ["drone", "other"]


def test_a_drone_is_announced_while_the_pipe_is_still_open(trained):
    (source, sink), found, seen_in_time = os.pipe(), threading.Event(), []

    def write():
        with os.fdopen(sink, "wb", buffering=0) as file:
            file.write(simulate("drone", 2, seed=3))
            seen_in_time.append(found.wait(30))

    threading.Thread(target=write).start()
    with os.fdopen(source, "rb") as file:
        drones.scan(file, trained.model, lambda flow: found.set())
    assert seen_in_time == [True]


def test_model_files(trained, tmp_path):
    values = drones.features(merged(simulate("drone", 3, 7), simulate("call", 3, 7))).values
    sigsift.save(trained.model, tmp_path / "m")
    assert_array_equal(sigsift.load(tmp_path / "m").distances(values), trained.model.distances(values))
    old = sigsift.load(Path(__file__).parents[1] / "models/v1-DroneDetector.safetensors")
    assert old.predict(values)[[0, -1]].tolist() == ["drone", "other"]
    old.examples["drone"] = np.zeros((3, 5))
    sigsift.save(old, tmp_path / "m")
    with pytest.raises(InputError, match="damaged"):
        sigsift.load(tmp_path / "m")


def test_the_commands(capsys, tmp_path, monkeypatch):
    def run(words, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(words.split())
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return err if status else json.loads(out) if "--json" in words else out

    monkeypatch.chdir(tmp_path)
    for name, kind, seed in ("d1", "drone", 1), ("d2", "drone", 2), ("c", "call", 1), ("f", "film", 1):
        Path(name).write_bytes(simulate(kind, 6, seed))
    show_capture("d1", as_json=False)
    assert "raw IP" in capsys.readouterr().out
    facts = run("drones features d1 -o f.csv --window 4 --json")
    assert facts["windows"] == facts["packets"] // 4
    table, expected = read_table("f.csv"), drones.features("d1", 4)
    assert_allclose(table.select(expected.names).numbers(), expected.values)
    assert (table["source"][0], table["destination"][0]) == ("192.0.2.1", "192.0.2.100")
    assert "also an input" in run("drones train --drone d1:192.0.2.1 --other c --save d1", 2)
    assert "False alarms: 0.0%" in run(
        "drones train --drone d1 --drone d2 --other c --other f --save m --plot t.svg"
    )
    assert run("info m --json")["trained_on"][0]["links"] == ["raw IP"]
    (flow,) = run("drones scan c --model m --json --plot s.svg")["flows"]
    assert (flow["verdict"], flow["windows"]) == ("other", len(drones.features("c")))

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(simulate("drone", 3, 3)[:-5])))
    out = run("drones scan - --model m")
    assert out.startswith("Drone: 192.0.2.1 and 192.0.2.100")
    assert "standard input is cut off" in out
    Path("bad").write_bytes(simulate("drone", 6) + b"\xff" * 50)
    assert "damaged" in run("drones features bad -o out.csv", 2)
    assert not Path("out.csv").exists()


def test_a_long_table_has_one_header(tmp_path):
    n = drones.write_features(simulate("drone", 200), tmp_path / "f.tsv", window=4, one_way=True)
    assert len(read_table(tmp_path / "f.tsv")["size_mean"]) == n > 8192


def test_real_captures_left_out_in_turn(data):
    paths = sorted(data.glob("captures/*"))
    flights = [path for path in paths if path.name.startswith("drone")]
    result = drones.train(flights, [path for path in paths if path not in flights])
    assert result.false_alarm_rate < 0.05
    for path in flights:
        assert {flow.verdict for flow in drones.scan(path, result.model).flows} == {"drone"}


def test_real_flights_are_found_from_their_other_halves(data):
    halves, others = [], [*data.glob("captures/other*"), data / "captures/wifi_wpa-Induction.pcap"]
    for path in data.glob("captures/drone*"):
        with path.open("rb") as file:
            reader = dpkt.pcap.UniversalReader(file)
            frames = [(int(1e9 * time), frame) for time, frame in reader]
        middle = len(frames) // 2
        halves.append([make.pcap(part, reader.datalink()) for part in (frames[:middle], frames[middle:])])
    for seen, unseen in permutations(zip(*halves, strict=True)):
        model = drones.train(seen, others).model
        assert [flow.verdict for half in unseen for flow in drones.scan(half, model).flows] == ["drone"] * 3
