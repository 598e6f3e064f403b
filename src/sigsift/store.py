"""Model files: safetensors, with the class, its parameters and the format version in the JSON header."""

import dataclasses
import importlib
import json
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import safetensors.numpy

from sigsift.atomic import PathLike, replacing
from sigsift.errors import InputError

FORMAT_VERSION = 1
_PACKAGES = ("sigsift.filters",)  # imported to find a class; a file never names a module
_classes: dict[str, type["Model"]] = {}


class Model:
    """Something that can be saved: a dataclass of parameters, and the arrays that it has learnt."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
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
    if isinstance(value, Model):
        return {"class": type(value).__name__, "parameters": value.parameters()}
    return np.asarray(value).tolist()


def _build(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value["class"] not in _classes:
        raise InputError(f"a {value['class']} needs a newer sigsift, or its class imported first")
    return _classes[value["class"]](**{name: _build(item) for name, item in value["parameters"].items()})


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
    for package in _PACKAGES:
        importlib.import_module(package)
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
    ) as error:
        raise InputError(f"{path}: is not a sigsift model, or is damaged ({error})") from error
