"""ONNX export, without the exporter's log messages or the training machine's paths.

model = export_onnx(network, {"features": example}, ["logits"], dynamic_shapes=({0: Dim("n")},))
path.write_bytes(serialize_model(model, {"format": "1"}))
"""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn


def export_onnx(
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    output_names: Sequence[str],
    *,
    dynamic_shapes: tuple[Any, ...] | None = None,
) -> onnx.ModelProto:
    """Trace `network`. `inputs` maps a name to an example for each `forward` argument, in order."""
    # The exporter warns about optional packages and its own deprecated internals.
    for logger_name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(logger_name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(output_names),
            dynamic_shapes=dynamic_shapes,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # This metadata holds stack traces, which reveal file paths on the training machine.
    graph = model.graph
    for element in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del element.metadata_props[:]
    return model


def serialize_model(model: onnx.ModelProto, metadata: Mapping[str, str]) -> bytes:
    """Set `metadata` on `model` in place, and return the contents of its `.onnx` file."""
    onnx.helper.set_model_props(model, dict(metadata))
    return model.SerializeToString()
