# A command inside an image, with the working folder mounted read-only at /data.
name: container
container:
  image: docker://busybox:1.37  # or an Apptainer file or folder on the cluster
  mounts: [".:/data:ro"]
command: wc -l /data/words.txt
files: {upload: words.txt}
resources: {memory: 1G, time: 10m}
