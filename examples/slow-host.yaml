# Tells when one host answers much more slowly than the others, and when it has recovered.
# Each message is one request: {"host": "web-3", "ms": 41.5}
name: slow-host
patches:
  typical:
    inputs: [ms]
    nodes:
      recent: {type: rolling, x: $ms, n: 10}
    outputs: {value: $recent.median}
  lagging:
    inputs: [key, own, others]
    nodes:
      slow: {type: expr, expr: "own > 2 * others"}
      fine: {type: expr, expr: "own < 1.5 * others"}
      state: {type: alert, warn: $slow, warn_clear: $fine, for: 2m}
      words: {type: text, text: "{key} takes {own:.0f} ms, and most hosts {others:.0f} ms"}
      changes: {type: expr, expr: "state == state.level"}
      notice: {type: gate, x: {host: $key, level: $state, message: $words}, when: $changes}
    outputs: {value: $notice}
nodes:
  host: {type: feed, subject: requests, field: host, of: text}
  ms: {type: feed, subject: requests, field: ms}
  hosts: {type: map, patch: typical, key: $host, ms: $ms, expire: 10m}
  usual: {type: expr, expr: "median(hosts) if len(hosts) > 0 else 0"}
  notices: {type: map, patch: lagging, key: $hosts.keys, own: $hosts, others: $usual, expire: 10m, expire_alerting: 1d}
  page: {type: output, x: $notices}
