# It asks for far more than it uses, so the form has something to suggest.
name: baseline
command: |
  echo "scoring the untrained model"
  sleep 1
  echo "accuracy 0.102"
resources: {cpus: 1, memory: 8G, time: 4h}
labels: {project: digits}
