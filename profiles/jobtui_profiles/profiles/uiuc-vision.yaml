# The models are those named in a user's public submit file for this pool, so there may be others.
# The site's guide: https://gitlab.engr.illinois.edu/Vision/vision-gpu-servers/-/wikis/HTCondor-user-guide
version: 1
description: UIUC's Vision GPU servers, a pool that matches on CUDADeviceName
scheduler: htcondor
gpu_request: CUDADeviceName
gpus:
  - NVIDIA A40
  - Quadro RTX 6000
  - NVIDIA TITAN Xp
  - Titan Xp
  - NVIDIA TITAN X (Pascal)
  - NVIDIA GeForce GTX TITAN X
  - Tesla K40m
