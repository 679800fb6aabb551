"""Writes the fixtures of model/onnx: small models in each form that the exporters
have, and what onnxruntime makes of them on flows that they were not trained on.

usage, from the repository's root: fixtures.py bin/wiresum model/onnx/testdata
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import torch
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from run import run
from train_torch import Standardize, export, fit

TEST_ROWS = 48


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def networks(x, y):
    """Yields a name, a network, and what turns its scores into its output."""
    width, classes = x.shape[1], int(y.max()) + 1

    def trained(*layers, outputs=classes, **options):
        targets = y if outputs > 1 else (y == 0).float()[:, None]
        return fit(nn.Sequential(Standardize(x), nn.Linear(width, 6), *layers, nn.Linear(6, outputs)), x, targets, steps=100, **options)

    yield "relu", trained(nn.BatchNorm1d(6), nn.ReLU(), nn.Dropout(), nn.Linear(6, 6, bias=False), nn.ReLU()), "none"
    flatten = Function(lambda v: v.view(v.size(0), -1))
    yield "tanh", nn.Sequential(flatten, trained(nn.Tanh(), nn.BatchNorm1d(6)), nn.Softmax(1)).eval(), "softmax"
    straight_through = Function(lambda v: v + (torch.sign(v) - v).detach())
    step = Function(lambda v: torch.where(v > 0, 1.0, -1.0))
    yield "sign", trained(straight_through, nn.Linear(6, 6), step), "none"
    binary = trained(nn.Sigmoid(), outputs=1, loss=nn.functional.binary_cross_entropy_with_logits)
    yield "binary", nn.Sequential(binary, nn.Sigmoid(), nn.Flatten(0)).eval(), "softmax"


def estimators(columns):
    """Yields a name, an estimator, and what turns its scores into its output, for several classes and for two."""
    scaled = lambda *steps: make_pipeline(StandardScaler(), *steps)
    yield "mlp", scaled(MLPClassifier((6, 5), max_iter=30)), "softmax", "softmax"
    yield "logistic", make_pipeline(MinMaxScaler(), LogisticRegression()), "softmax", "sigmoid"
    yield "svc", LinearSVC(), "none", "none"
    yield "sgd", scaled(SGDClassifier(loss="log_loss", alpha=0.1)), None, "softmax"
    yield "pca", make_pipeline(SimpleImputer(), StandardScaler(), SelectKBest(k=6), PCA(4, whiten=True), LogisticRegression()), "softmax", None
    yield "tree", scaled(DecisionTreeClassifier(max_depth=4)), "none", "none"
    yield "forest", RandomForestClassifier(3, max_depth=3), "none", "none"
    yield "extra", make_pipeline(MinMaxScaler(), ExtraTreesClassifier(3, max_depth=3)), "none", None
    yield "boosted", GradientBoostingClassifier(n_estimators=2, max_depth=2), "softmax", "softmax"
    yield "histogram", HistGradientBoostingClassifier(max_iter=2, max_depth=2), "softmax", "softmax"
    by_column = ColumnTransformer([("scaled", StandardScaler(), columns[:3:-1]), ("plain", "passthrough", columns[:2])])
    yield "frame", make_pipeline(by_column, DecisionTreeClassifier(max_depth=4)), "none", None
    yield "double", scaled(LogisticRegression()), "softmax", None
    yield "integers", scaled(DecisionTreeClassifier(max_depth=4)), "none", None


def without_stack_traces(path):
    model = onnx.load(path, load_external_data=False)
    for part in [model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.value_info, *model.graph.initializer]:
        del part.metadata_props[:]
    onnx.save(model, path)


def split(wiresum, out, name, *flags):
    """Returns the training rows and the test rows, and saves the latter."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([wiresum, "features", "examples/iot/captures", "-o", f"{scratch}/all.csv", *flags], check=True)
        table = pd.read_csv(f"{scratch}/all.csv").sample(frac=1, random_state=0)
        declaration = json.loads(Path(f"{scratch}/all.features.json").read_text())
    table[:TEST_ROWS].to_csv(out / f"{name}.csv", index=False)
    (out / f"{name}.features.json").write_text(json.dumps(declaration) + "\n")
    return table[TEST_ROWS:], table[:TEST_ROWS].drop(columns="class")


def main(wiresum, out):
    np.random.seed(0)
    torch.manual_seed(0)
    records = []

    def record(name, table, test, link):
        result = run(str(out / f"{name}.onnx"), test)
        result["scores"] = np.round(result["scores"], 7).tolist()
        records.append(json.dumps({"name": name, "table": table, "link": link, **result}, separators=(",", ":")))

    def save(name, estimator, inputs, labels):
        options = {"zipmap": False} if "double" in name else None  # ZipMap takes only float
        graph = to_onnx(estimator.fit(inputs, labels), inputs[:1], name=name, options=options)
        (out / f"{name}.onnx").write_bytes(graph.SerializeToString())

    train, test = split(wiresum, out, "flows")
    frame, names = train.drop(columns="class").astype(np.float32), train["class"].to_numpy(str)
    x, y = torch.tensor(frame.to_numpy()), torch.tensor(np.unique(names, return_inverse=True)[1])
    for name, network, link in networks(x, y):
        for exporter in ("script", "dynamo"):
            path = out / f"torch-{exporter}-{name}.onnx"
            export(network, x, path, dynamo=exporter == "dynamo", external_data=name == "relu")
            without_stack_traces(path)
            record(path.stem, "flows", test, link)
    export(nn.Sequential(nn.Linear(x.shape[1], 2), nn.LayerNorm(2), nn.ELU(), nn.Linear(2, 4)), x, out / "unsupported.onnx", dynamo=False)

    for name, estimator, link, binary_link in estimators(list(frame.columns[:10])):
        inputs = frame if name == "frame" else frame.to_numpy({"double": np.float64, "integers": np.int64}.get(name, np.float32))
        for suffix, labels, how in [("", names, link), ("-binary", (names == "amqp").astype(int), binary_link)]:
            if how:
                save(f"sklearn-{name}{suffix}", estimator, inputs, labels)
                record(f"sklearn-{name}{suffix}", "flows", test, how)

    train, test = split(wiresum, out, "sizes", "--preset", "paper")
    save("sklearn-sizes", RandomForestClassifier(3, max_depth=3), train.drop(columns="class").to_numpy(np.float32), train["class"])
    record("sklearn-sizes", "sizes", test, "none")
    (out / "onnxruntime.jsonl").write_text("\n".join(records) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
