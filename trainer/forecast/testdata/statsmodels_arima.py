"""Draws series of known order, and forecasts them with statsmodels.

Usage: statsmodels_arima.py SEED STEPS > statsmodels.json

Each of the last STEPS values gets a fit of its own to the 200 before it.
"""
import json
import sys
import warnings

import numpy as np
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.arima_process import arma_generate_sample

WINDOW = 200
PROCESSES = [  # AR, differences, MA
    ([0.7], 0, []),
    ([0.5, -0.3], 0, []),
    ([], 0, [0.6]),
    ([0.7], 0, [0.4]),
    ([0.9, -0.5], 0, [0.4, 0.3]),
    ([], 1, [-0.5]),
    ([0.6], 1, [0.3]),
    ([0.5, -0.4], 1, [0.5]),
    ([0.4, -0.3, 0.2, 0, -0.3], 1, []),
    ([0.5], 2, [0.3]),
]

warnings.simplefilter("ignore")
seed, steps = map(int, sys.argv[1:])
random = np.random.default_rng(seed)
cases = []
for ar, d, ma in PROCESSES:
    values = arma_generate_sample([1, *(-a for a in ar)], [1, *ma], WINDOW + steps, burnin=200, distrvs=random.standard_normal)
    for _ in range(d):
        values = values.cumsum()
    values = (values + 3).round(3)
    order = (len(ar), d, len(ma))
    forecasts = [ARIMA(values[t : t + WINDOW], order=order).fit().forecast(3).round(4) for t in range(steps)]
    cases.append({"order": "%d,%d,%d" % order, "values": values.tolist(), "next": [f[0] for f in forecasts], "third": [f[2] for f in forecasts]})
print("[\n" + ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases) + "\n]")
