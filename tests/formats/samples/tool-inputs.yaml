word: "it's {index} $HOME"
data: {class: File, path: report.sh}
joined: [1, 2]
listed: [a b, "007"]
each: [p, q]
pair: {first: 1, second: 2}
