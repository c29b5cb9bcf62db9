# Prints the slope of a line through the points on stdin, by gradient descent at the learning rate $1.
awk -v rate="$1" '{ x[NR] = $1; y[NR] = $2 } END {
  for (epoch = 0; epoch < 20; epoch++)
    for (i = 1; i <= NR; i++) w -= rate * (w * x[i] - y[i]) * x[i]
  printf "%.3f\n", w
}'
