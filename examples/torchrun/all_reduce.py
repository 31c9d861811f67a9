"""Adds up a number from every rank. Put your own training here."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")  # "nccl" on GPUs
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
if dist.get_rank() == 0:
    print(f"{dist.get_world_size()} ranks add up to {total.item()}")
dist.destroy_process_group()
