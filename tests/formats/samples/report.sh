#!/bin/sh
echo "job$JOB_NUMBER on GPU $CUDA_VISIBLE_DEVICES"
