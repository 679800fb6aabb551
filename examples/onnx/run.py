"""Checks ONNX files with onnx.checker, and runs them in onnxruntime on a table of features.

usage: run.py flows.csv model.onnx...

Prints a line of JSON for each file, with its "scores" and, if it has any, its "labels".
"""

import json
import sys

import numpy as np
import onnx
import onnxruntime

import flows

TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(int64)": np.int64}


def run(path, feed):
    """The feed is one matrix, or a data frame for a graph with an input per column."""
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    inputs = session.get_inputs()
    columns = {i.name: np.asarray(feed if len(inputs) == 1 else feed[[i.name]], TYPES[i.type]) for i in inputs}
    result = {}
    for output in session.run(None, columns):
        if isinstance(output, list):  # from ZipMap
            output = np.array([[row[label] for label in sorted(row)] for row in output])
        if output.dtype.kind == "f":
            result["scores"] = output.reshape(len(feed), -1).tolist()
        else:
            result["labels"] = [str(label) for label in output.ravel()]
    return result


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    rows, _ = flows.read(sys.argv[1])
    for file in sys.argv[2:]:
        print(json.dumps(run(file, rows)))
