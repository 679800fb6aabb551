"""Times statsmodels' ARIMA or PyTorch's ADP-LSTM on one thread.

Usage: forecast.py arima|adp-lstm VALUES.json EPOCHS

Prints the CPU seconds of offline training, and the mean of each later step.
The first 200 values train; the settings are wiresum's defaults.
"""
import json
import os
import sys
import time
import warnings

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np

TRAIN, LAGS, HIDDEN, BATCH = 200, 13, 64, 8
with open(sys.argv[2]) as file:
    values = np.array(json.load(file))
values = (values - values[:TRAIN].mean()) / values[:TRAIN].std()


def arima():
    from statsmodels.tsa.arima.model import ARIMA

    warnings.simplefilter("ignore")
    return lambda: None, lambda t: ARIMA(values[t - TRAIN : t], order=(13, 1, 5)).fit().forecast(1)


def adp_lstm():
    import torch

    torch.set_num_threads(1)
    cell, output = torch.nn.LSTM(1, HIDDEN, batch_first=True), torch.nn.Linear(HIDDEN, 1)
    optimizer = torch.optim.Adam([*cell.parameters(), *output.parameters()], lr=0.001, fused=True)
    examples = torch.tensor(values, dtype=torch.float32).unfold(0, LAGS + 1, 1).unsqueeze(2)

    def forecast(windows):
        return output(cell(windows)[0][:, -1])

    def learn(batch):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(forecast(batch[:, :-1]), batch[:, -1]).backward()
        optimizer.step()

    def offline():
        for _ in range(int(sys.argv[3])):
            for batch in torch.randperm(TRAIN - LAGS).split(BATCH):
                learn(examples[batch])

    # It neither clips gradients nor averages weights, which wiresum's time includes.
    def step(t):
        example = examples[t - LAGS : t - LAGS + 1]
        learn(example)
        with torch.inference_mode():
            forecast(example[:, 1:]).item()

    step(TRAIN)  # loads the kernels
    return offline, step


offline, step = {"arima": arima, "adp-lstm": adp_lstm}[sys.argv[1]]()
start = time.process_time()
offline()
trained = time.process_time()
for t in range(TRAIN, len(values)):
    step(t)
print(trained - start, (time.process_time() - trained) / (len(values) - TRAIN))
