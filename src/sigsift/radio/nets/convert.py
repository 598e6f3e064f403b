"""From a torch module to a network that is saved and run without torch, and back."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sigsift.errors import InputError
from sigsift.radio.graph import INPUT, OUTPUT, Graph
from sigsift.radio.nets.fitting import as_arrays
from sigsift.radio.nets.layers import Net, build
from sigsift.radio.network import TrainedNetwork

OPSET = 18


def freeze(
    module: Net, classes: Sequence[str], shape: Sequence[int], history: Sequence[dict[str, float]] = ()
) -> TrainedNetwork:
    """A copy of a module that ONNX Runtime runs. `shape` is that of one input, such as (2, 128).

    The module returns one array of shape (batch, outputs), and has no branch that depends on its input.
    """
    import onnx

    free = {0: "batch"} | ({len(shape): "samples"} if module.min_length else {})
    with warnings.catch_warnings(action="ignore"):  # the tracer warns of every LSTM, and of its own age
        torch.onnx.export(
            module,
            (torch.ones(2, *shape),),
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: free},
            opset_version=OPSET,
            dynamo=False,
            export_params=False,  # so the graph names the module's own weights, which are then kept once
            do_constant_folding=False,
        )

    def plain(value: Any) -> Any:
        if isinstance(value, onnx.TensorProto):
            return onnx.numpy_helper.to_array(value)
        if isinstance(value, onnx.GraphProto):
            raise InputError(f"a {type(module).__name__} cannot be saved: it branches or loops on its input")
        return [*map(plain, value)] if isinstance(value, list) else _text(value)

    nodes, weights = [], as_arrays(module.state_dict())
    for node in onnx.load_from_string(file.getvalue()).graph.node:
        attributes = {a.name: plain(onnx.helper.get_attribute_value(a)) for a in node.attribute}
        if node.output[0] not in weights:  # the exporter makes equal weights copies of one another
            nodes.append((node.op_type, list(node.input), list(node.output), attributes))
    network = TrainedNetwork(type(module).__name__, [str(name) for name in classes], [*map(int, shape)])
    network.min_length, network.settings, network.history = module.min_length, module.settings, list(history)
    network.graph, network.weights = Graph(OPSET, nodes), weights
    network.n_parameters = sum(values.numel() for values in module.parameters())
    return network


def _text(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else value


def thaw(network: TrainedNetwork) -> Net:
    """The torch module with a network's weights, to train further."""
    module = build(network.architecture, network.settings)
    try:
        module.load_state_dict({name: torch.tensor(np.asarray(w)) for name, w in network.weights.items()})
    except RuntimeError as error:
        raise InputError(f"the weights do not fit a {network.architecture} with those settings") from error
    return module.eval()
