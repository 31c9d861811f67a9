# Adds up the numbers in the files named.
awk '{ sum += $1 } END { print sum }' "$@"
