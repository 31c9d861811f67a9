"""Stands in for training: some settings finish, some go on, and some fail."""

import sys
import time

lr, seed = float(sys.argv[2]), int(sys.argv[4])
print(f"lr={lr} seed={seed} device=cuda:0", flush=True)
for epoch in range(1, 1000 if lr < 0.005 else 25):
    if lr > 0.05 and seed > 1 and epoch == 9:
        sys.exit("ValueError: loss is NaN")
    loss, accuracy = 2.3 / epoch**0.6, 1 - 0.8 / epoch**0.7
    print(f"epoch {epoch:3}  loss {loss:.4f}  accuracy \033[32m{accuracy:.1%}\033[0m", flush=True)
    time.sleep(0.1 if epoch < 30 else 2)
