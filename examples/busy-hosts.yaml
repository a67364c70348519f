# Pages once when a host's CPU stays high or its agent falls silent, and once more when that is over.
# Each host sends a number to hosts.NAME.cpu. A number sent to limits.cpu moves the limit for all of them.
name: busy-hosts
each: {field: host, expire: 1d, expire_alerting: 30d}  # hosts come and go
nodes:
  cpu: {type: feed, subject: hosts.*.cpu, key_word: 2, max_age: 5m}
  limit: {type: feed, subject: limits.cpu, shared: true, passive: true, start: last, initial: 90}
  usual: {type: ema, x: $cpu, n: 3, partial: true}
  high: {type: expr, expr: "usual > limit"}
  calm: {type: expr, expr: "usual < limit - 10"}
  health: {type: alert, warn: $high, warn_clear: $calm, crit: $cpu.stale, for: 2m, repeat: 4h}
  words: {type: text, text: "{cpu.key} is {health.level}: CPU at {cpu.last:.0f}% as of {cpu.time:%H:%M} UTC"}
  telling: {type: expr, expr: "health == health.level"}  # the pulse `health` is absent in between
  page: {type: output, x: {level: $health, message: $words}, when: $telling}
