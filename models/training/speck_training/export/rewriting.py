"""Utilities for replacing nodes in an ONNX graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper


def get_attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def get_initializers(graph: onnx.GraphProto) -> dict[str, NDArray[Any]]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def remove_stale_entries(graph: onnx.GraphProto) -> None:
    """Removes unused initializers, and all inferred shapes, which a rewrite may have invalidated."""
    used_names = {name for node in graph.node for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in used_names]:
        graph.initializer.remove(tensor)
    del graph.value_info[:]


class GraphBuilder:
    """Adds nodes and constants to a graph, reusing identical ones."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        self.initializers = get_initializers(graph)
        self.nodes: list[onnx.NodeProto] = []
        self.names_by_key: dict[object, str] = {}

    def resolve_input(self, value: str | ArrayLike) -> str:
        """Returns a tensor name unchanged, or adds a constant and returns its name."""
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        if (key := (array.dtype, array.shape, array.tobytes())) not in self.names_by_key:
            self.names_by_key[key] = name = f"#{len(self.names_by_key)}"
            self.graph.initializer.append(numpy_helper.from_array(array, name))
        return self.names_by_key[key]

    def add_node(self, op_type: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Returns the name of the node's output. Each input is a tensor name or a constant."""
        input_names = [self.resolve_input(value) for value in inputs]
        if (key := (op_type, *input_names, repr(attributes))) not in self.names_by_key:
            self.names_by_key[key] = name = f"#{len(self.names_by_key)}"
            self.nodes.append(helper.make_node(op_type, input_names, [name], name, **attributes))
        return self.names_by_key[key]

    def replace_nodes(self, build_replacement: Callable[[onnx.NodeProto], str | None]) -> None:
        """`build_replacement` returns the tensor name that replaces a node's output, or None to keep the node."""
        replacement_names: dict[str, str] = {}
        for node in self.graph.node:
            node.input[:] = [replacement_names.get(name, name) for name in node.input]
            if replacement_name := build_replacement(node):
                replacement_names[node.output[0]] = replacement_name
            else:
                self.nodes.append(node)
        del self.graph.node[:]
        self.graph.node.extend(self.nodes)
        remove_stale_entries(self.graph)
