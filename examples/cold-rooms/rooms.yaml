# Watches every fridge and freezer of a site. Each instance is a program of its own, so one can be paused
# while it is defrosted. For another site: `baton submit rooms.yaml --set site=harbour`.
name: cold-${site}-${room:slug}
import: [alarms.yaml]

params:
  site: {type: text, default: depot}
  room: text
  safe: {type: range, default: {low: 2, high: 8}, doc: In °C.}
  grace: {type: duration, default: 20m, doc: How long a door may stand open.}

instances:
  - {room: dairy}
  - {room: vaccines, grace: 5m}
  - {room: freezer_1, safe: {low: -30, high: -18}}

nodes:
  watch:
    type: range_alarm
    label: "${room} at ${site}"
    subject: "${site}.${room}.temperature"
    range: $safe
    for: $grace
  notice: {type: output, x: $watch.notice, when: $watch.due}
