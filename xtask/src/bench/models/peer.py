"""peer.py NODES WEIGHTS INPUT RESULT: runs a network under ONNX Runtime, and prints what driver.c does."""

import json
import os
import sys
import time

import numpy
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

nodes_file, weights_file, input_file, result_file = sys.argv[1:]
with open(nodes_file, encoding="utf-8") as text:
    network = json.load(text)

weights, constants, nodes = numpy.fromfile(weights_file, numpy.float32), [], []
for constant in network["constants"]:
    own, weights = numpy.split(weights, [int(numpy.prod(constant["shape"]))])
    constants.append(numpy_helper.from_array(own.reshape(constant["shape"]), constant["name"]))
for node in network["nodes"]:
    # ONNX takes these lists as operands.
    for name in {"shape", "axes"} & node["attributes"].keys():
        node["inputs"].append(node["output"] + name)
        constants.append(numpy_helper.from_array(numpy.int64(node["attributes"].pop(name)), node["inputs"][-1]))
    nodes.append(helper.make_node(node["kind"], node["inputs"], [node["output"]], **node["attributes"]))
inputs = [helper.make_tensor_value_info("input", TensorProto.FLOAT, network["input"])]
outputs = [helper.make_tensor_value_info(network["output"], TensorProto.FLOAT, None)]
graph = helper.make_graph(nodes, "network", inputs, outputs, constants)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))
session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
given = {"input": numpy.fromfile(input_file, numpy.float32).reshape(network["input"])}
best, begun = float("inf"), time.perf_counter()
while time.perf_counter() - begun < 0.5:
    start = time.perf_counter()
    (result,) = session.run(None, given)
    best = min(best, time.perf_counter() - start)
result.tofile(result_file)
print(f"{best:.9f} 0")
