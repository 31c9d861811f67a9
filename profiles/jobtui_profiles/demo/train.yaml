# Five minutes of a chatty log.
name: train
command: |
  step=0
  while [ $((step += 1)) -le 1000 ]; do
    printf 'epoch %d  step %4d/1000  loss 0.%04d\n' $((step / 50 + 1)) $step $((360000 / (step + 40) + step * 37 % 90))
    [ $((step % 20)) = 0 ] && printf '\033[32msaved checkpoint-%d\033[0m\n' $step
    sleep 0.3
  done
resources: {cpus: 1, memory: 4G, time: 1h}
labels: {project: digits}
