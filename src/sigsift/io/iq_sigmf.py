"""SigMF recordings, and annotations written for any recording."""

import copy
import json
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import sigmf
from sigmf.sigmffile import dtype_info, get_dataset_filename_from_metadata

from sigsift.atomic import PathLike, check_outputs, replacing, require_suffix, together
from sigsift.errors import InputError
from sigsift.io.recording import Recording, Stored, sample_bytes

MAX_COMPRESSED_BYTES = 64 << 20  # such an archive is unpacked in memory
_START, _COUNT, _CENTER = "core:sample_start", "core:sample_count", "core:frequency"
_HEADER, _TRAILER = "core:header_bytes", "core:trailing_bytes"
_EDGES = {"low": "core:freq_lower_edge", "high": "core:freq_upper_edge"}
_TEXTS = {"label": "core:label", "comment": "core:comment"}
_COPY = "sigsift:copy_of"
_BLOCK = 1 << 20


def open_sigmf(path: Path, name: str, part: str) -> Recording:
    """`part` names a channel, a capture or both: `1`, `capture2` or `capture2:1`."""
    metadata, source, begin, size, paths = _contents(path)
    facts = metadata["global"]
    datatype, n_channels = facts["core:datatype"], facts.get("core:num_channels", 1)
    width = sample_bytes(datatype) * n_channels
    origin = facts.get("core:offset", 0)
    captures = sorted(metadata.get("captures") or [{}], key=lambda capture: capture.get(_START, 0))
    starts = [capture.get(_START, 0) for capture in captures]
    starts = [0, *(start - origin * (starts[0] >= origin) for start in starts[1:])]
    runs: list[tuple[int, int]] = []
    skipped = 0
    for start, capture in zip(starts, captures, strict=True):
        skipped += capture.get(_HEADER, 0)
        if capture.get(_HEADER) or not runs:
            runs.append((start, begin + skipped + start * width))
    total = (size - skipped - facts.get(_TRAILER, 0)) // width
    ends = [min(end, total) for end in [*starts[1:], total]]

    chosen, channel = _parts(part, len(captures), n_channels)
    centers = {captures[i][_CENTER] for i in chosen if _CENTER in captures[i]}
    if len(centers) > 1:
        raise InputError(
            f"its captures are tuned from {min(centers):.0f} to {max(centers):.0f} Hz;"
            f" name one, from FILE:capture0 to FILE:capture{len(captures) - 1}"
        )
    first, count = starts[chosen[0]], ends[chosen[-1]] - starts[chosen[0]]
    center, rate = float(centers.pop()) if centers else None, facts.get("core:sample_rate")
    if rate is not None and not 0 < float(rate) < float("inf"):
        raise InputError(f"has a sample rate of {rate}")

    # From here on, the metadata counts from the first sample chosen, and says nothing of where bytes lie.
    marks = []
    for mark in metadata.get("annotations") or []:
        start = mark.get(_START, 0) - origin
        stop = start + mark.get(_COUNT, next((end for end in ends if end > start), start) - start)
        if start < first + count and (stop > first or start >= first):
            start, stop = max(start, first), min(stop, first + count)
            marks.append(mark | {_START: int(start - first), _COUNT: int(stop - start)})
    kept = [_without(captures[i], _HEADER) | {_START: starts[i] - first} for i in chosen]
    facts = _without(facts, "core:offset", "core:dataset", "core:metadata_only", _TRAILER, _COPY)
    metadata |= {"global": facts, "captures": kept, "annotations": marks}
    stored = Stored(source, datatype, count, tuple((at - first, b) for at, b in runs), n_channels, channel)
    boxes = tuple(_box(mark, center or 0) for mark in marks)
    is_real = not dtype_info(datatype)["is_complex"]
    return Recording(name, count, stored, is_real, rate and float(rate), center, paths, (), boxes, metadata)


def _contents(path: Path) -> tuple[dict[str, Any], Path | bytes, int, int, tuple[Path, ...]]:
    """The metadata; what holds the dataset, from which byte and for how many; and the files."""
    with warnings.catch_warnings(action="ignore"):
        if path.suffix.lower() == ".sigmf-meta":
            metadata = json.loads(path.read_bytes())
            if "core:datatype" not in metadata.get("global", {}):
                raise InputError("has no core:datatype")
            try:
                data = get_dataset_filename_from_metadata(path, metadata)
            except sigmf.error.SigMFError:
                data = None
            if data is None:
                wanted = metadata["global"].get("core:dataset", path.with_suffix(".sigmf-data").name)
                raise InputError(f"its samples should be beside it in {wanted}, which is missing")
            return metadata, data.absolute(), 0, data.stat().st_size, (path, data)
        if path.suffix.lower() != ".sigmf" and path.stat().st_size > MAX_COMPRESSED_BYTES:
            raise InputError(f"is compressed and larger than {MAX_COMPRESSED_BYTES >> 20} MiB; unpack it")
        archive = sigmf.fromarchive(path, skip_checksum=True)
    metadata = archive.ordered_metadata()
    # The package has stepped over the first header and the trailer already.
    metadata["global"].pop(_TRAILER, None)
    if metadata["captures"]:
        metadata["captures"][0].pop(_HEADER, None)
    source = archive.data_buffer.getvalue() if archive.data_buffer else path.absolute()
    return metadata, source, archive.data_offset, archive.data_size_bytes, (path,)


def _parts(part: str, n_captures: int, n_channels: int) -> tuple[range, int]:
    captures, channel = range(n_captures), 0 if n_channels == 1 else None
    for word in filter(None, part.lower().split(":")):
        number = word.removeprefix("capture")
        if not number.isdecimal() or int(number) >= (n_channels if number == word else n_captures):
            raise InputError(
                f"has no {word!r}; it has channels 0 to {n_channels - 1}"
                f" and capture0 to capture{n_captures - 1}"
            )
        if number == word:
            channel = int(number)
        else:
            captures = range(int(number), int(number) + 1)
    if channel is None:
        raise InputError(f"has {n_channels} channels; name one, as in FILE:0")
    return captures, channel


def _without(entries: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if key not in keys}


def _box(mark: dict[str, Any], center: float) -> dict[str, Any]:
    box = {"start": mark[_START], "count": mark[_COUNT], "low": None, "high": None}
    if all(key in mark for key in _EDGES.values()):
        middle = sum(mark[key] for key in _EDGES.values()) / 2
        is_offset = abs(middle) < abs(middle - center) / 2  # some writers give offsets despite a centre
        box |= {edge: mark[key] - (0 if is_offset else center) for edge, key in _EDGES.items()}
    return box | {text: mark.get(key) for text, key in _TEXTS.items()}


def _mark(box: Mapping[str, Any], center: float) -> dict[str, Any]:
    start = max(int(box["start"]), 0)
    mark = {_START: start, _COUNT: max(int(box["start"]) + int(box["count"]) - start, 0)}
    edges = {key: float(box[edge]) + center for edge, key in _EDGES.items() if box.get(edge) is not None}
    texts = {key: str(box[text]) for text, key in _TEXTS.items() if box.get(text)}
    return mark | (edges if len(edges) == 2 else {}) | texts


def write(path: PathLike, recording: Recording, boxes: Iterable[Mapping[str, Any]]) -> list[Path]:
    require_suffix(path, [".sigmf-meta"])
    path, beside = Path(path), Path(path).with_suffix(".sigmf-data")
    check_outputs([path], recording.paths)
    if beside.exists() and not (path.is_file() and _COPY.encode() in path.read_bytes()):
        raise InputError(f"{path}: is the name of another recording, whose samples are in {beside}")
    metadata = _annotated(recording, boxes)
    facts, stored = metadata["global"], recording.fill
    is_whole = isinstance(stored, Stored) and stored.n_channels == 1 and len(stored.runs) == 1
    with together():
        # SigMF can point to a file only in its own folder.
        if is_whole and isinstance(stored, Stored) and _is_beside(stored.source, path):
            assert isinstance(stored.source, Path)
            width, (first, byte) = sample_bytes(stored.datatype), stored.runs[0]
            header = byte - first * width
            trailer = stored.source.stat().st_size - header - stored.n_samples * width
            facts |= {"core:datatype": stored.datatype, "core:dataset": stored.source.name}
            facts |= {_TRAILER: trailer} if trailer else {}
            metadata["captures"][0] |= {_HEADER: header} if header else {}
            if header or trailer:
                facts.pop("core:sha512", None)
        else:
            check_outputs([beside], recording.paths)
            facts["core:datatype"] = _copy_samples(recording, beside, stored if is_whole else None)
            facts.pop("core:sha512", None)
            facts[_COPY] = Path(recording.name).name
            others = [known for known in facts.get("core:extensions", []) if known.get("name") != "sigsift"]
            facts["core:extensions"] = [*others, {"name": "sigsift", "version": "1.0.0", "optional": True}]
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(metadata, indent=4) + "\n")
    return [path, beside] if _COPY in facts else [path]


def _is_beside(source: Path | bytes, path: Path) -> bool:
    return isinstance(source, Path) and source.parent.samefile(path.absolute().parent)


def _annotated(recording: Recording, boxes: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The recording's own metadata, with the rate and centre that were used, and the boxes added."""
    metadata = copy.deepcopy(recording.metadata) or {"global": {}, "captures": [{_START: 0}]}
    metadata["global"] |= {"core:version": sigmf.__specification__, "core:num_channels": 1}
    if recording.rate:
        metadata["global"]["core:sample_rate"] = recording.rate
    center = recording.center or 0
    if recording.center is not None:
        for capture in metadata["captures"]:
            capture[_CENTER] = recording.center
    own = zip(metadata.get("annotations", []), recording.annotations, strict=False)
    marks = [mark | _mark(box, center) for mark, box in own]
    marks += [_mark(box, center) | {"core:generator": "sigsift"} for box in boxes]
    distinct = {json.dumps(mark, sort_keys=True): mark for mark in marks}.values()
    return metadata | {"annotations": sorted(distinct, key=lambda mark: mark[_START])}


def _copy_samples(recording: Recording, target: Path, stored: Any) -> str:
    """Write the samples alone, as they were stored if that is possible, and return their datatype."""
    with replacing(target) as temporary, temporary.open("wb") as file:
        if stored is None:
            for start in range(0, recording.n_samples, _BLOCK):
                file.write(recording.read(start, min(start + _BLOCK, recording.n_samples)).data)
            return "rf32_le" if recording.is_real else "cf32_le"
        width, (first, byte) = sample_bytes(stored.datatype), stored.runs[0]
        with stored.open() as source:
            source.seek(byte - first * width)
            for start in range(0, stored.n_samples, _BLOCK):
                file.write(source.read(min(_BLOCK, stored.n_samples - start) * width))
        return stored.datatype
