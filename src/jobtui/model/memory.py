"""Log text that means a job ran out of memory. Each pattern suits both `grep -Ei` and `re.IGNORECASE`."""

KILLED = 137  # the exit code of a program ended by SIGKILL, which is how the kernel enforces memory
SCHEDULER_PATTERN = "oom.kill|exceeded (job|step) memory limit|exceeded memory limit"
HOST_PATTERN = "bad_alloc|out ?of ?memory|memory ?error|cannot allocate memory|t allocate memory"
GPU_PATTERN = "cuda|cublas|cudnn|(^|[^a-z])(gpu|hip)|rocm|resource_exhausted|torch.outofmemory"  # on the same line
