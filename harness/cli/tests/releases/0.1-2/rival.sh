set -e
for key in start duration samples seed options noise lags; do grep -q "\"$key\"" "$1/job.json"; done
for file in prefix prior; do grep -q '^trace,time,namespace,workload,kind,replicas,cpu,memory,gpu' "$1/$file.csv"; done
cp rows.csv "$1/samples.csv"
