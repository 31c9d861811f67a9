name: long
command: python train.py --resume
checkpoint: true
resources: {time: 1d}
