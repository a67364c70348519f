# Opens a PagerDuty incident when a disk stays full, resolves it when there is room again, and tells Slack.
# First: `baton secret set pagerduty` with the routing key, and `baton secret set slack` with the webhook's URL.
name: page-on-call
nodes:
  used: {type: feed, subject: hosts.db.disk_percent}
  full: {type: expr, expr: "used > 90"}
  roomy: {type: expr, expr: "used < 80"}
  disk: {type: alert, crit: $full, crit_clear: $roomy, for: 5m}
  changing: {type: expr, expr: "disk == disk.level"}  # the pulse `disk` is absent in between
  action: {type: expr, expr: "'resolve' if disk.level == 'ok' else 'trigger'"}
  words: {type: text, text: "The database's disk is {used:.0f}% full"}
  page:
    type: webhook
    x: {action: $action, summary: $words}
    when: $changing
    url: https://events.pagerduty.com/v2/enqueue
    body:
      routing_key: "{secret.pagerduty}"
      event_action: "{value.action}"
      dedup_key: "{program}"
      payload: {summary: "{value.summary}", source: db, severity: critical, timestamp: "{time}"}
  chat:
    type: webhook
    x: {level: $disk.level, summary: $words}
    when: $changing
    url: "{secret.slack}"
    body: {text: "{value.summary} ({value.level})"}
