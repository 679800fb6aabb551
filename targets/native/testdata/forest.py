"""The peer of the forest benchmark: scikit-learn's forest under onnxruntime.

    forest.py DIR INPUTS train   fits DIR/rows to DIR/labels, and writes DIR/forest.onnx
    forest.py DIR INPUTS time    prints the least CPU nanoseconds that DIR/rows take
                                 on one core, and writes their classes to DIR/classes
"""

import sys
import time
from pathlib import Path

import numpy as np

folder, inputs, job = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
rows = np.fromfile(folder / "rows", np.float32).reshape(-1, inputs)

if job == "train":
    from skl2onnx import to_onnx
    from sklearn.ensemble import RandomForestClassifier

    labels = np.fromfile(folder / "labels", np.uint8).astype(np.int64)
    forest = RandomForestClassifier(20, max_depth=8, random_state=1).fit(rows, labels)
    (folder / "forest.onnx").write_bytes(to_onnx(forest, rows[:1], options={"zipmap": False}).SerializeToString())
else:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "forest.onnx", options)
    name, times = session.get_inputs()[0].name, []
    for batch in (256, 4096, len(rows)) * 3:  # whichever suits it best
        start = time.thread_time_ns()
        classes = [session.run(None, {name: rows[i : i + batch]})[0] for i in range(0, len(rows), batch)]
        times.append(time.thread_time_ns() - start)
    np.concatenate(classes).astype(np.uint8).tofile(folder / "classes")
    print(min(times))
