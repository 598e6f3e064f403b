import json
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import sigmf
import soundfile

from sigsift.errors import InputError
from sigsift.io import open_recording, read_signal, write_annotations
from sigsift.io.iq_names import named_datatype, named_tuning
from sigsift.io.recording import component

PAIRS = np.random.default_rng(0).integers(-128, 128, (500, 2)) / 128  # exact in every type
Z = PAIRS @ [1, 1j]
BOX = {"start": 10, "count": 50, "low": -1e3, "high": 2e3, "label": "OOK", "comment": "98%"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encoded(values, datatype):
    number = component(datatype)
    scale = 1 if number.kind == "f" else 2 ** (8 * number.itemsize - 1)
    return ((values + (number.kind == "u")) * scale).astype(number).tobytes()


def save_sigmf(data, datatype="ci16_le", captures=({},), annotations=(), **facts):
    def core(entries):
        return {f"core:{key}": value for key, value in entries.items()}

    Path(facts.get("dataset", "a.sigmf-data")).write_bytes(data)
    metadata = {
        "global": core({"datatype": datatype, "version": "1.2.0", "sample_rate": 48e3} | facts),
        "captures": [core({"sample_start": 0} | capture) for capture in captures],
        "annotations": [core(mark) for mark in annotations],
    }
    Path("a.sigmf-meta").write_text(json.dumps(metadata))


@pytest.mark.parametrize(
    ("name", "datatype", "rate", "center"),
    [
        ("g001_433.92M_250k.cu8", "cu8", 250e3, 433.92e6),
        ("g002_868M_1024k.data", "cu8", 1024e3, 868e6),
        ("2fsk_rtl433_2000k.CS8", "ci8", 2e6, None),
        ("wifi11n_20M.cs16", "ci16_le", 20e6, None),
        ("remote_433.92M.cu8", "cu8", None, 433.92e6),
        ("nfc_13.56M.cfile", "cf32_le", None, 13.56e6),
        ("hf_7.1M_48k.fc32", "cf32_le", 48e3, 7.1e6),
        ("lte_1.8G_30.72M.sc16", "ci16_le", 30.72e6, 1.8e9),
        ("fm_100M_2.4M.cu8", "cu8", 2.4e6, 100e6),
        ("a_2.4Msps_bw_200kHz_1090MHz.cf64", "cf64_le", 2.4e6, 1090e6),
        ("5G_20m_9k6_10ms_cf32.iq", "cf32_le", None, None),
        ("gqrx_20240101_120000_145800000_1800000_fc.raw", "cf32_le", 1.8e6, 145.8e6),
        ("HackRF-20240101_120000-433_92MHz-2_5MSps-2MHz.complex16s", "ci8", 2.5e6, 433.92e6),
        ("HDSDR_20240101_120000Z_7100kHz_RF.wav", None, None, 7.1e6),
        ("baseband_137100000Hz_12-00-00_01-01-2024.wav", None, None, 137.1e6),
        ("complex_data.dat", None, None, None),
    ],
)
def test_names(name, datatype, rate, center):
    assert (named_datatype(Path(name)), *named_tuning(Path(name))[:2]) == (datatype, rate, center)


@pytest.mark.parametrize("kind", ["u8", "i8", "u16_le", "i16_be", "i32_le", "u32_be", "f32_be", "f64_le"])
@pytest.mark.parametrize("field", "cr")
def test_every_datatype(field, kind):
    save_sigmf(encoded(PAIRS, field + kind), field + kind)
    for name in "a", "a.sigmf-meta", "a.sigmf-data":
        samples = open_recording(name).read()
        assert samples.dtype == ("F" if field == "c" else "f")
        assert np.array_equal(samples, Z if field == "c" else PAIRS.ravel())


def test_raw_blocks_from_threads(rng):
    raw = rng.integers(0, 256, 200_001, np.uint8)
    raw.tofile("a.bin")
    with pytest.raises(InputError, match=r"a\.bin: .*--format"):
        open_recording("a.bin")
    recording = open_recording("a.bin", 1e6, 0, "cu8")
    assert (recording.rate, recording.center) == (1e6, 0) and "cut off" in recording.notes[0]
    padded = np.pad((raw[:-1].reshape(-1, 2) - 127.5) @ [1, 1j] / 128, 50_000)
    spans = np.sort(rng.integers(-50_000, 150_000, (40, 2)))
    with ThreadPoolExecutor(4) as pool:
        for (start, stop), block in zip(spans, pool.map(recording.read, *spans.T), strict=True):
            assert np.array_equal(block, padded[start + 50_000 : stop + 50_000])


def test_bad_recordings():
    np.where(np.arange(500) == 321, np.nan, Z).astype("F").tofile("nan.cf32")
    with pytest.raises(InputError, match=r"nan\.cf32 has NaN at index 321"):
        open_recording("nan.cf32").read(300, 400)
    np.save("frames.npy", np.zeros((5, 2, 9)))
    for name, data in {"e.cu8": b"", "one.cs16": b"1", "b.sigmf-data": b"12", "c.sigmf-meta": b"{"}.items():
        Path(name).write_bytes(data)
    causes = {"e.cu8": "empty", "one.cs16": "no samples", "b.sigmf-data": "b.sigmf-meta: no such"}
    for name, cause in (causes | {"c.sigmf-meta": "damaged", "frames.npy": "shape"}).items():
        with pytest.raises(InputError, match=cause):
            open_recording(name)


def test_sigmf_captures_channels_and_headers():
    both = np.stack([-PAIRS / 2, PAIRS], 1)
    data = b"head" + encoded(both[:200], "ci16") + b"again!" + encoded(both[200:], "ci16") + b"end"
    captures = [
        {"sample_start": 1000, "frequency": 1e8, "header_bytes": 4},
        {"sample_start": 1200, "frequency": 2e8, "header_bytes": 6},
    ]
    mark = {"sample_start": 1210, "freq_lower_edge": 2e8 - 5, "freq_upper_edge": 2e8 + 7, "label": "FM"}
    facts = {"num_channels": 2, "trailing_bytes": 3, "dataset": "a.dat", "offset": 1000}
    save_sigmf(data, "ci16_le", captures, [mark], **facts)
    for name, cause in {"a": "2 channels", "a:1": "capture0", "a:2": "has no '2'"}.items():
        with pytest.raises(InputError, match=cause):
            open_recording(name)
    second = open_recording("a:capture1:1")
    assert second.center == 2e8 and np.array_equal(second.read(), Z[200:])
    assert [tuple(box.values()) for box in second.annotations] == [(10, 290, -5, 7, "FM", None)]
    save_sigmf(data, "ci16_le", [capture | {"frequency": 1e8} for capture in captures], **facts)
    assert np.array_equal(open_recording("a:1").read(), Z)


def test_stereo_audio_and_the_auxi_chunk():
    for right, left in (1, 1), (0, 1), (1, 0):
        soundfile.write("a.wav", PAIRS[:, :1] * [left, right], 8000)
        assert np.array_equal(open_recording("a.wav").read(), PAIRS[:, 0])
    assert not open_recording("a.wav:0,1").is_real
    soundfile.write("a.wav", PAIRS, 8000)
    wav = Path("a.wav").read_bytes()
    xml = '<?xml version="1.0"?><SDR-XML-Root RadioCenterFreq="7100000"/>'.encode("utf-16-le")
    for chunk in bytes(32) + struct.pack("<I", 7_100_000) + bytes(128), xml:
        unfinished = wav[:36] + b"auxi" + struct.pack("<I", len(chunk)) + chunk + b"data\0\0\0\0" + wav[44:]
        Path("a_14MHz.wav").write_bytes(unfinished)
        recording = open_recording("a_14MHz.wav")
        assert (recording.rate, recording.center) == (8000, 7.1e6) and np.array_equal(recording.read(), Z)


def sources():
    """Each form of the same samples, and whether SigMF can point to it."""
    Path("a_100M_48k.cs16").write_bytes(encoded(PAIRS, "ci16"))
    yield "a_100M_48k.cs16", True
    for subtype, container in ("PCM_U8", "WAV"), ("FLOAT", "WAVEX"), ("PCM_16", "RF64"), ("PCM_24", "WAV"):
        soundfile.write("a_100MHz.wav", PAIRS, 48000, subtype, format=container)
        yield "a_100MHz.wav", subtype != "PCM_24"
    for array in Z, Z[None], PAIRS, PAIRS.T, PAIRS.T.copy():
        np.save("a_100M_48k.npy", array)
        yield "a_100M_48k.npy", False
    for variables in {"x": Z, "t": np.arange(500)}, {"I": Z.real, "Q": Z.imag}, {"rec": {"iq": PAIRS}}:
        scipy.io.savemat("a.mat", variables | {"Fs": 48000, "fc": 1e8})
        yield "a.mat", False
    save_sigmf(encoded(PAIRS, "ci16"), captures=[{"frequency": 1e8}])
    yield "a.sigmf-meta", True
    for archive in "b.sigmf", "b.sigmf.gz":
        sigmf.fromfile("a").tofile(archive)
        yield archive, archive == "b.sigmf"


def test_every_form_is_read_and_annotated_for_the_sigmf_package():
    Path("elsewhere").mkdir()
    for index, (name, is_described) in enumerate(sources()):
        recording = open_recording(name)
        assert (recording.rate, recording.center) == (48e3, 1e8) and np.array_equal(recording.read(), Z)
        for path in f"{index}.sigmf-meta", "elsewhere/out.sigmf-meta":
            written = write_annotations(path, recording, [BOX])
            assert len(written) == (1 if is_described and "/" not in path else 2)
            theirs = sigmf.fromfile(path)
            assert np.array_equal(theirs.read_samples(), Z)
            assert theirs.get_annotations()[0]["core:freq_lower_edge"] == 1e8 - 1e3
            assert open_recording(path).annotations == (BOX,)
        if index < 2:
            theirs.validate()
            sigmf.fromfile(f"{index}.sigmf-meta").validate()


def test_annotations_keep_metadata_and_spare_recordings():
    mark = {"sample_start": 99, "sample_count": 1, "generator": "me"}
    save_sigmf(encoded(PAIRS, "ci16"), annotations=[mark], author="Ada")
    write_annotations("b.sigmf-meta", open_recording("a"), [BOX | {"low": None, "high": None}])
    written = json.loads(Path("b.sigmf-meta").read_text())
    assert written["global"]["core:author"] == "Ada"
    assert [mark["core:generator"] for mark in written["annotations"]] == ["sigsift", "me"]
    for source, cause in ("a.sigmf-data", "also an input"), (Z, "another recording"):
        with pytest.raises(InputError, match=cause):
            write_annotations("a.sigmf-meta", open_recording(source), [])


def test_commands_read_recordings(command):
    save_sigmf(encoded(PAIRS, "ci16"), captures=[{"frequency": 1e8}])
    assert command("info a") == "500 ci16_le samples at 48000 Hz (0.0104167 s), centred on 100 MHz\n"
    (2j * Z).astype("F").tofile("d_48k.cfile")
    assert np.array_equal(read_signal("d_48k.cfile")[0], 2j * Z)


def test_public_recordings(data):
    for entry in json.loads((data / "radio/manifest.json").read_text()):
        recording = open_recording(data / "radio" / entry["file"])
        assert (recording.rate, recording.is_real) == (entry["sample_rate"], entry["format"] == "wav-real")
        assert recording.read(0, 20_000).any()
