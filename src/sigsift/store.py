"""Model files: safetensors, with the class, its parameters and the format version in the JSON header."""

import dataclasses
import importlib
import json
import zlib
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import safetensors.numpy

from sigsift.atomic import PathLike, replacing
from sigsift.errors import InputError

FORMAT_VERSION = 1
# Where a class is looked for, other than in filters. A file can name no other module.
_PACKAGES = ("regression", "classify", "drones", "echo", "radio", "checkpoint")
_classes: dict[str, type["Model"]] = {}


class Model:
    """Something that can be saved: a dataclass of parameters, and the arrays that it has learnt.

    `flatten` and `unflatten` turn any other state into arrays. If the model has a method `describe`,
    which returns a dictionary of facts and a list of lines, `sigsift info` shows those.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _classes[cls.__name__] = cls

    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments, as plain Python values. A model among them becomes a dictionary."""
        return {f.name: _plain(getattr(self, f.name)) for f in dataclasses.fields(self)}

    def state(self) -> dict[str, np.ndarray]:
        return {}

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        """Take over what `state` returned, refusing arrays that do not fit."""
        return self


def _plain(value: Any) -> Any:
    if not isinstance(value, Model):
        return np.asarray(value).tolist()
    package = type(value).__module__.removeprefix("sigsift.").partition(".")[0]
    home = {"package": package} if package in _PACKAGES else {}
    return {"class": type(value).__name__, **home, "parameters": value.parameters()}


def _build(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    name, package = value["class"], value.get("package")
    if name not in _classes:  # a package may import a class only when it is asked for
        getattr(importlib.import_module(f"sigsift.{package if package in _PACKAGES else 'filters'}"), name, 0)
    if name not in _classes:
        raise InputError(f"a {name} needs a newer sigsift, or its class imported first")
    return _classes[name](**{key: _build(item) for key, item in value["parameters"].items()})


def flatten(tree: Any) -> dict[str, np.ndarray]:
    """A model's `state` from any nest of dictionaries, lists, tuples, arrays, numbers, text and models.

    >>> unflatten(flatten({"classes": np.array(["a", "b"]), "size": (2, None)}))
    {'classes': array(['a', 'b'], dtype='<U1'), 'size': (2, None)}
    """
    arrays: dict[str, np.ndarray] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic | complex):
            array, tag = np.asarray(value), "array" if isinstance(value, np.ndarray) else "scalar"
            if array.dtype.kind in "OUT":
                return {tag: [[*map(encode, array.ravel().tolist())], array.shape, array.dtype.kind]}
            if array.dtype.kind in "biufc":
                arrays[name := str(len(arrays))] = np.ascontiguousarray(array).reshape(-1)
                return {tag: [name, array.shape, array.dtype.kind]}
        elif isinstance(value, Model):
            return {"model": [_plain(value), encode(value.state())]}
        elif isinstance(value, dict):
            return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
        elif isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": [*map(encode, value)]}
        elif isinstance(value, str | int | float | None):
            return value
        raise InputError(f"a {type(value).__name__} cannot be saved: a file holds only numbers and text")

    arrays["tree"] = np.frombuffer(json.dumps(encode(tree)).encode(), np.uint8)
    return arrays | {"checksum": _checksum(arrays)}


def unflatten(state: dict[str, np.ndarray]) -> Any:
    """What was given to `flatten`. A named tuple comes back as a plain one."""

    def decode(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        ((tag, parts),) = value.items()
        if tag == "model":
            return _build(parts[0]).restore(decode(parts[1]))
        if tag == "dict":
            return {decode(key): decode(item) for key, item in parts}
        if tag in ("list", "tuple"):
            return (list if tag == "list" else tuple)(map(decode, parts))
        source, shape, kind = parts
        if kind in "OUT":
            array = np.fromiter(map(decode, source), object).astype(kind).reshape(shape)
        else:
            array = np.require(state[source], requirements="W").reshape(shape)
        return array if tag == "array" else array[()]

    if not np.array_equal(state["checksum"], _checksum(state)):
        raise InputError("is damaged: its checksum is wrong")
    return decode(json.loads(state["tree"].tobytes()))


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    return np.array([zlib.crc32(arrays[name].data) for name in sorted(arrays.keys() - {"checksum"})], "u4")


def save(model: Model, path: PathLike) -> None:
    """Write a model to a file, atomically. A filter resumes from it exactly where it stopped."""
    if not isinstance(model, Model):
        raise InputError(f"save(model, path) needs a sigsift model, not a {type(model).__name__}")
    state = model.state()
    complex_names = [name for name, array in state.items() if array.dtype.kind == "c"]
    header = {
        "format": FORMAT_VERSION,
        **_plain(model),
        "complex": complex_names,  # stored as pairs, since safetensors has no complex128
    }
    tensors = {name: np.ascontiguousarray(array).view(array.real.dtype) for name, array in state.items()}
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(tensors, {"sigsift": json.dumps(header)}))


def is_model(path: PathLike) -> bool:
    """Whether a file is meant as a model, whatever it is called: safetensors has JSON after 8 bytes."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(10)[5:] == b'\0\0\0{"' or Path(path).suffix == ".safetensors"


def load(path: PathLike) -> Any:
    """Read a model that `save` wrote. No code from the file is run."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safetensors.safe_open(str(path), "numpy") as file:
            header = json.loads((file.metadata() or {})["sigsift"])
            if header["format"] > FORMAT_VERSION:
                raise InputError(f"format {header['format']} needs a newer sigsift")
            state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        for name in header["complex"]:
            state[name] = state[name].view(np.result_type(state[name], np.complex64))
        return _build(header).restore(state)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (
        safetensors.SafetensorError,
        OSError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RecursionError,
    ) as error:
        raise InputError(f"{path}: is not a sigsift model, or is damaged ({error})") from error
