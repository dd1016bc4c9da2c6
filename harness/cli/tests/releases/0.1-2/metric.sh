set -e
for file in prefix.csv tail.csv job.json; do test -s "$1/$file"; done
printf '{"most": %s}' "$(sed 1d "$1/samples.csv" | cut -d, -f6 | sort -n | tail -n 1)"
