"""A network's operations as plain data, and the ONNX file that is made from them.

A model file holds no ONNX itself. That format can name other files and foreign operators; what is written
here has only standard operators, without loops, and tensors that lie inside it.
The field numbers are those of onnx.proto.
"""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

INPUT, OUTPUT = "input", "logits"
_IR_VERSION = 8
_TENSOR_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9, "float64": 11}
_ATTRIBUTE_TYPES = {float: 1, int: 2, str: 3, np.ndarray: 4}


class Graph(NamedTuple):
    opset: int
    nodes: list[tuple[str, list[str], list[str], dict[str, Any]]]  # operator, inputs, outputs, attributes

    def encode(
        self, weights: dict[str, np.ndarray], shape: Sequence[int | str], notes: dict[str, str]
    ) -> bytes:
        """The ONNX model. A name in `shape`, which is one input's, stands for any size."""
        used = {name for _, inputs, _, _ in self.nodes for name in inputs}
        graph = _message(
            (1, [_node(*node) for node in self.nodes]),
            (2, "sigsift"),
            (5, [_tensor(values, name) for name, values in weights.items() if name in used]),
            (11, _port(INPUT, ["batch", *shape])),
            (12, _port(OUTPUT, ["batch", "outputs"])),
        )
        properties = [_message((1, key), (2, text)) for key, text in notes.items()]
        return _message((1, _IR_VERSION), (7, graph), (8, _message((2, self.opset))), (14, properties))


def _node(operator: str, inputs: list[str], outputs: list[str], attributes: dict[str, Any]) -> bytes:
    return _message((1, inputs), (2, outputs), (4, operator), (5, [*map(_attribute, attributes.items())]))


def _attribute(item: tuple[str, Any]) -> bytes:
    name, value = item
    kind = _ATTRIBUTE_TYPES[type(value[0])] + 5 if isinstance(value, list) else _ATTRIBUTE_TYPES[type(value)]
    values = value if isinstance(value, list) else [value]
    return _message((1, name), (kind + 1, [_tensor(v) if kind in (4, 9) else v for v in values]), (20, kind))


def _tensor(values: np.ndarray, name: str = "") -> bytes:
    data = values.astype(values.dtype.newbyteorder("<")).tobytes()
    return _message((1, list(values.shape)), (2, _TENSOR_TYPES[values.dtype.name]), (8, name), (9, data))


def _port(name: str, shape: Sequence[int | str]) -> bytes:
    sizes = _message((1, [_message((2 if isinstance(size, str) else 1, size)) for size in shape]))
    return _message((1, name), (2, _message((1, _message((1, _TENSOR_TYPES["float32"]), (2, sizes))))))


def _message(*fields: tuple[int, Any]) -> bytes:
    """A protocol buffer from field numbers and values. A list is a repeated field."""
    parts = []
    for number, values in fields:
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value % 2**64)]
            elif isinstance(value, float):
                parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
            else:
                data = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
