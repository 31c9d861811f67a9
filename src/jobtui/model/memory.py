"""Log text that means a job ran out of memory. Each pattern suits both `grep -Ei` and `re.IGNORECASE`."""

KILLED = 137  # the exit code of a program ended by SIGKILL, which is how the kernel enforces memory
SCHEDULER_PATTERN = "oom.kill|exceeded (job|step) memory limit|exceeded memory limit"
NEARLY_FULL = 0.8  # of its request; a job that is killed at such a size has probably reached it
LAST_LINES, LAST_LINES_FOR_OWN_PATTERN = 100, 1000  # of a log, that are searched
# As programs word the error that ends them. A line that only mentions one, such as a test's name, does not match.
HOST_PATTERN = "|".join(
    [
        r"^([0-9]+: |\[[^]]*\]:? )?([a-z0-9_.]*\._?[a-z]*)?MemoryError(:|$)",
        r"(^|exception.* |caused by: )java\.lang\.OutOfMemoryError",
        r"(^|instance of .|what\(\): *|(error|exception|caught).*)std::bad_alloc",
        r"(^|[]:)] +)(cannot|can.t) allocate (memory|vector of size)",
        r"(^|: |(fatal|error)[: ].*)out of memory",
        r"memory allocation of [0-9]+ bytes failed|: (virtual )?memory exhausted",
        SCHEDULER_PATTERN,
    ]
)
MENTION_PATTERN = "bad_alloc|out ?of ?memory|memory ?error|cannot allocate memory|t allocate memory"
GPU_PATTERN = "cuda|cublas|cudnn|(^|[^a-z])(gpu|hip)|rocm|resource_exhausted|torch.outofmemory"  # on the same line
