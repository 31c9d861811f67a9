"""Stands in for training whose loss depends on its settings, and diverges for the largest."""

import math
import random
import sys
import time

lr, width = float(sys.argv[1]), int(sys.argv[2])
random.seed(width + lr)
for step in range(1, 5000):
    loss = 0.05 + 12 / width + lr * 4 + 2 / (1 + step * lr**0.5 / 2.5)
    loss = math.nan if lr * width > 40 and step > 110 else loss
    train, val = loss * random.uniform(0.8, 0.95), loss * random.uniform(1, 1.03)
    print(f"step {step}  loss {train:.4f}  val_loss {val:.4f}", flush=True)
    time.sleep(1 if step > 150 else 0)
