# A first job: it says where it ran. Try a new cluster with it.
version: 1
name: hello
command: echo "Hello from $(uname -n), in $PWD"
resources: {cpus: 1, memory: 256M, time: 5m}
