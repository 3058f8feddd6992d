# A conveyor that carries three boxes into a bin.
model: ../../models/conveyor/conveyor.xml

actuators:
  belt: {body: belt, driver: {type: track, axis: [0, 1, 0], max_acceleration: 1}}

devices:
  joint_states: {type: encoder, belts: [belt], rate: 50}

domains:
  bin: {type: zone, site: bin_zone}
