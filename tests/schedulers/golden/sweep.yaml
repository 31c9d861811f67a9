name: scan
command: python train.py --lr {lr}
cleanup: rm -rf "$TMPDIR/cache"
env: {OMP_NUM_THREADS: 1}
sweep: {lr: [0.1, 0.01]}
retry: {attempts: 2}
