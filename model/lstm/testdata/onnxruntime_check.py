"""Checks an exported LSTM, and prints onnxruntime's forecasts of the windows on standard input."""
import json
import sys

import numpy as np
import onnx
import onnxruntime

onnx.checker.check_model(sys.argv[1], full_check=True)
windows = np.array(json.load(sys.stdin), dtype=np.float32)
(forecasts,) = onnxruntime.InferenceSession(sys.argv[1]).run(["forecast"], {"window": windows})
json.dump(forecasts[:, 0].tolist(), sys.stdout)
