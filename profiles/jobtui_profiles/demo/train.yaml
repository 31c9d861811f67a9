# A sweep that trains for five minutes, in which one task goes to NaN. The numbers are made up.
name: train
command: |
  awk -v lr={lr} -v width={width} 'BEGIN {
    srand(width + lr * 1000)
    for (step = 1; step <= 640; step++) {
      floor = 0.04 + 9 / width + lr * 5
      loss = floor + 2 / (1 + step * sqrt(lr) / 1.2)
      numbers = sprintf("loss %.4f  val_loss %.4f  accuracy %.3f", loss * (0.8 + rand() / 6), loss * (1 + rand() / 40), exp(-loss / 2))
      if (lr * width > 20 && step > 30) numbers = "loss nan  val_loss nan  accuracy 0.100"
      printf "epoch %d  step %3d/640  %s\n", step / 50 + 1, step, numbers
      if (step % 20 == 0) printf "\033[32msaved checkpoint-%d\033[0m\n", step
      fflush()
      if (step >= 40 && system("sleep 0.5")) exit 1
    }
  }'
resources: {cpus: 1, memory: 4G, time: 1h}
sweep:
  lr: [0.003, 0.01, 0.03, 0.1]
  width: [64, 256]
metrics: {goal: min val_loss}
labels: {project: digits}
