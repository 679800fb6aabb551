"""Runs an exported TCP model in onnxruntime, and prints a line of JSON for each graph.

    wiresum export tcp -o tcp.onnx
    wiresum tcp predict campus.json --onnx-inputs inputs.json
    python predict.py tcp.onnx inputs.json
"""
import json
import sys

import numpy
import onnxruntime

TYPES = {"tensor(float)": numpy.float32, "tensor(int64)": numpy.int64}

session = onnxruntime.InferenceSession(sys.argv[1])
for path in sys.argv[2:]:
    with open(path) as file:
        graph = json.load(file)
    inputs = {i.name: numpy.array(graph[i.name], TYPES[i.type]) for i in session.get_inputs()}
    outputs = session.run(None, inputs)
    print(json.dumps({o.name: values.tolist() for o, values in zip(session.get_outputs(), outputs)}))
