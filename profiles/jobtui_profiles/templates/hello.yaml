version: 1
description: A first job, which says where it ran; try a new cluster with it
name: hello
command: echo "Hello from $(uname -n), in $PWD"
resources: {cpus: 1, memory: 256M, time: 5m}
