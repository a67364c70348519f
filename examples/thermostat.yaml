# Switches a heater, with half a degree of slack either way so that it does not chatter.
name: thermostat
nodes:
  room: {type: feed, subject: home.room.temperature}
  target: {type: feed, subject: home.room.target, passive: true, start: last, initial: 20}
  was_heating: {type: delay, x: $heating, initial: false}
  heating: {type: expr, expr: "room < target + (0.5 if was_heating else -0.5)"}
  flipped: {type: changed, x: $heating}
  heater: {type: output, x: $heating, when: $flipped}
