# Submits a program of its own, sends it a tick, waits for the output, and removes the program.
set -eu
cd /tmp
name=helm-test-$(date +%s)

cat > program.yaml <<PROGRAM
name: $name
clock: data
nodes:
  ping: {type: feed, subject: helm-test.ping}
  twice: {type: expr, expr: "2 * ping"}
  pong: {type: output, x: \$twice}
PROGRAM
printf 'time,value\n2024-01-01T00:00:00Z,21\n' > ping.csv

baton submit program.yaml
trap 'baton rm "$name"' EXIT
baton push helm-test.ping ping.csv
timeout 120 baton watch "$name" --from-start --count 1 | grep '"value":42.0'
