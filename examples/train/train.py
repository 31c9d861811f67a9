"""Fits y = 3x by gradient descent. Put your own training here."""

import argparse
import json
import os
import random
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--seed", type=int, required=True)
parser.add_argument("--out", type=Path, required=True)
options = parser.parse_args()

random.seed(options.seed)
weight = 0.0
for epoch in range(10):
    for x in (random.uniform(-1, 1) for _ in range(100)):
        weight -= options.lr * 2 * (weight - 3) * x * x
    loss = (weight - 3) ** 2
    print(f"epoch {epoch} loss {loss:.6f}", flush=True)

options.out.parent.mkdir(exist_ok=True)
result = {"lr": options.lr, "seed": options.seed, "loss": loss, "gpu": os.environ.get("CUDA_VISIBLE_DEVICES")}
options.out.write_text(json.dumps(result))
