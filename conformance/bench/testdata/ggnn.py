"""Times an epoch of PyTorch Geometric, on one thread, in CPU seconds.

Usage: ggnn.py GRAPHS.json HIDDEN STEPS BATCH
"""
import json
import sys
import time

import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GatedGraphConv

torch.set_num_threads(1)
torch.manual_seed(1)
hidden, steps, batch_size = map(int, sys.argv[2:])
with open(sys.argv[1]) as file:
    graphs = [
        Data(
            x=torch.tensor(g["nodes"], dtype=torch.float32),
            edge_index=torch.tensor([g["edge_sources"], g["edge_targets"]]),
            edge_weight=torch.tensor(g["edge_weights"], dtype=torch.float32),
            y=torch.rand(len(g["nodes"]), 3),
        )
        for g in json.load(file)
    ]


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.input = torch.nn.Linear(graphs[0].num_features, hidden)
        self.cells = GatedGraphConv(hidden, steps)
        self.readout = torch.nn.Linear(2 * hidden, hidden)
        self.output = torch.nn.Linear(hidden, 3)

    def forward(self, batch):
        first = torch.nn.functional.leaky_relu(self.input(batch.x))
        state = self.cells(first, batch.edge_index, batch.edge_weight)
        return self.output(torch.nn.functional.leaky_relu(self.readout(torch.cat([state, first], 1))))


model = Model()
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
# Batches are joined beforehand, which spares PyTorch work that wiresum's epoch includes.
batches = list(DataLoader(graphs, batch_size=batch_size, shuffle=True))


def epoch():
    start = time.process_time()
    for batch in batches:
        optimizer.zero_grad()
        torch.nn.functional.l1_loss(model(batch), batch.y).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    return time.process_time() - start


print(min(epoch() for _ in range(5)))
