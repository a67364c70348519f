# At each local midnight, reports how far a meter has advanced since the midnight before.
name: daily-energy
nodes:
  midnight: {type: cron, schedule: "0 0 * * *", zone: Europe/Berlin}
  meter: {type: feed, subject: home.meter, field: kwh, passive: true}
  yesterday: {type: delay, x: $meter}
  used: {type: sub, a: $meter, b: $yesterday}
  # A meter that has sent nothing since the last midnight gives no report.
  known: {type: expr, expr: "midnight.ticked and meter.ticked and used >= 0"}
  report: {type: output, x: {kwh: $used, reading: $meter}, when: $known}
