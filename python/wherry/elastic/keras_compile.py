"""Compiles functions that are small and called often."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def _calls_functions(node: tf.compat.v1.NodeDef) -> bool:
    return any(each.HasField("func") or each.list.func for each in node.attr.values())


def _keep_in_one_thread(graph: tf.Graph) -> bool:
    """False if it calls a function other than a map's. That would be handed to the pool, and waited
    for by what may be the pool's only thread."""
    whole = graph.as_graph_def()
    nodes = [node for node in whole.node if node.op != "MapDataset"]
    nodes += [node for function in whole.library.function for node in function.node_def]
    if any(map(_calls_functions, nodes)):
        return False
    for operation in graph.get_operations():
        if operation.type == "MapDataset":
            operation._set_attr("use_inter_op_parallelism", tf.compat.v1.AttrValue(b=False))
    return True


class Compiled:
    """With `in_one_thread` it runs in the caller's thread, since handing each operation to a pool
    can take longer than the operation. Not every graph can, so an error ends that for good."""

    def __init__(
        self, function: Callable[..., Any], specs: list[Any], in_one_thread: bool, **options: object
    ) -> None:
        self._in_one_thread = in_one_thread

        def trace(*arguments: object) -> object:
            result = function(*arguments)
            if self._in_one_thread:
                self._in_one_thread = _keep_in_one_thread(tf.compat.v1.get_default_graph())
            return result

        self._compile: Callable[[], Any] = lambda: tf.function(
            trace, **options
        ).get_concrete_function(*specs)
        self._concrete = self._compile()

    @property
    def outputs(self) -> Any:  # noqa: ANN401
        return self._concrete.structured_outputs

    def _call(self, arguments: object) -> object:
        # The public call checks every argument's type again, which takes as long as a small step.
        flat = tf.nest.flatten(arguments, expand_composites=True)
        return self._concrete._call_flat(flat, self._concrete.captured_inputs)

    def __call__(self, *arguments: object) -> Any:  # noqa: ANN401
        if self._in_one_thread:
            try:
                with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
                    return self._call(arguments)
            except (tf.errors.UnimplementedError, tf.errors.FailedPreconditionError):
                self._in_one_thread = False
                self._concrete = self._compile()
        return self._call(arguments)
