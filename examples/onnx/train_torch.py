"""Trains a ReLU network with two hidden layers on a table of features.

usage: train_torch.py flows.csv network.onnx
"""

import sys

import torch
from torch import nn

import flows


class Standardize(nn.Module):
    """Part of the network, so that wiresum folds it into the first layer."""

    def __init__(self, inputs):
        super().__init__()
        self.register_buffer("mean", inputs.mean(0))
        self.register_buffer("deviation", inputs.std(0).clamp(min=1))

    def forward(self, x):
        return (x - self.mean) / self.deviation


def fit(network, inputs, targets, loss=nn.functional.cross_entropy, steps=400):
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.01, weight_decay=0.1)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (256,))
        optimizer.zero_grad()
        loss(network(inputs[batch]), targets[batch]).backward()
        optimizer.step()
    return network.eval()


def export(network, inputs, path, dynamo=True, **options):
    any_number_of_flows = {"dynamic_shapes": [{0: "flows"}]} if dynamo else {"dynamic_axes": {"features": {0: "flows"}}}
    torch.onnx.export(network, (inputs[:2],), path, input_names=["features"], dynamo=dynamo, verbose=False, **any_number_of_flows, **options)


def main(table, output):
    torch.manual_seed(0)
    rows, names = flows.read(table)
    classes = flows.classes(table)
    inputs, targets = torch.tensor(rows), torch.tensor([classes.index(name) for name in names])
    network = nn.Sequential(
        Standardize(inputs),
        nn.Linear(inputs.shape[1], 32), nn.BatchNorm1d(32), nn.ReLU(),
        nn.Linear(32, 16), nn.ReLU(),
        nn.Linear(16, len(classes)),
    )
    export(fit(network, inputs, targets), inputs, output)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
