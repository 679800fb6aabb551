"""Reads the table that `wiresum features` writes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

KEYS = ["file", "flow", "packet", "protocol", "source", "source_port", "destination", "destination_port"]


def read(path):
    """Returns the inputs as float32, and each row's class name."""
    table = pd.read_csv(path, dtype={"class": str}, keep_default_na=False)
    # wiresum puts an apostrophe before a name that a spreadsheet would take for a formula.
    names = table.pop("class").str.replace(r"^'(?=[=+@-])", "", regex=True)
    return table.drop(columns=KEYS, errors="ignore").to_numpy(np.float32), names.to_numpy(str)


def classes(path):
    """Returns the class names in the order in which `wiresum import` gives them to a network's outputs."""
    return json.loads(Path(path).with_suffix(".features.json").read_text(encoding="utf-8"))["classes"]
