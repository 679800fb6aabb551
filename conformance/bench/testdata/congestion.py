"""The peer of the congestion benchmark: scikit-learn's forest alone.

    congestion.py ROWS INPUTS TREES

ROWS holds float64 inputs, each row followed by its label. It fits a forest of
wiresum's size, and prints the least CPU nanoseconds that predicting them takes.
"""

import sys
import time

import numpy as np
from sklearn.ensemble import RandomForestClassifier

table = np.fromfile(sys.argv[1]).reshape(-1, int(sys.argv[2]) + 1)
rows, labels = np.ascontiguousarray(table[:, :-1], np.float32), table[:, -1]
forest = RandomForestClassifier(int(sys.argv[3]), max_depth=10, max_leaf_nodes=48, max_features=6, random_state=1).fit(rows, labels)
times = []
for _ in range(9):
    start = time.thread_time_ns()
    forest.predict(rows)
    times.append(time.thread_time_ns() - start)
print(min(times))
