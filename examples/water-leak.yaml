# Watches a water meter for a leak at night and for a burst pipe, and reports each local day's use.
name: water-leak
nodes:
  meter: {type: feed, subject: home.water, field: litres}
  # The meter's count goes back to 0 when its battery is changed.
  used: {type: diff, x: $meter, counter: true}
  flow: {type: rate, x: $meter, per: 1m, counter: true}

  night: {type: during, from: "01:00", to: "05:00", zone: Europe/Berlin}
  trickle: {type: expr, expr: "night and flow > 0"}
  gush: {type: expr, expr: "flow > 25"}
  leak: {type: alert, warn: $trickle, crit: $gush, for: 30m, damp: 2h}
  page: {type: output, x: $leak}

  mute: {type: silence, x: $meter, for: 1h}
  dead: {type: alert, warn: $mute}
  sensor: {type: output, x: $dead}

  day: {type: tumbling, x: $used, every: 1d, zone: Europe/Berlin}
  closed: {type: expr, expr: "day.count >= 0"}  # the ports of a window are absent until it closes
  report: {type: output, x: {litres: $day.sum, readings: $day.count}, when: $closed}
