# Pages when a machine stays hot, again each hour until it has cooled, and when its sensor falls silent.
name: overheating
nodes:
  temperature: {type: feed, subject: machines.press.temperature, max_age: 15m}
  warm: {type: expr, expr: "temperature > 90"}
  hot: {type: expr, expr: "temperature > 100"}
  cool: {type: expr, expr: "temperature < 85"}
  heat: {type: alert, warn: $warm, crit: $hot, warn_clear: $cool, for: 10m, repeat: 1h}
  words: {type: text, text: "The press is at {temperature.last:.1f} °C"}
  telling: {type: expr, expr: "heat == heat.level"}  # the pulse `heat` is absent in between
  page: {type: output, x: {level: $heat, message: $words}, when: $telling}
  silent: {type: alert, warn: $temperature.stale}
  sensor: {type: output, x: $silent}
