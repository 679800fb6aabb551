"""Trains a scikit-learn classifier on a table of features.

usage: train_sklearn.py tree|forest|boosted|linear|mlp flows.csv model.onnx
"""

import sys
from pathlib import Path

from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import flows

MODELS = {
    "tree": DecisionTreeClassifier(max_depth=10, random_state=0),
    "forest": RandomForestClassifier(20, max_depth=8, random_state=0),
    "boosted": GradientBoostingClassifier(n_estimators=10, learning_rate=0.3, random_state=0),
    "linear": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "mlp": make_pipeline(StandardScaler(), MLPClassifier((32,), activation="tanh", max_iter=1000, random_state=0)),
}


def main(kind, table, output):
    inputs, names = flows.read(table)
    model = MODELS[kind].fit(inputs, names)
    Path(output).write_bytes(to_onnx(model, inputs[:1]).SerializeToString())


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in MODELS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
