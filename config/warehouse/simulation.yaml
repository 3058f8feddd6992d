# The rover in a warehouse that is written in SDF. A person walks across its lane, and crates can be spawned.
# map.yaml is this world's Nav2 map: fibril_sim map example:warehouse --output map.yaml
model: ../../models/rover/rover.xml
world: ../../models/warehouse/warehouse.sdf
seed: 1

objects:
  person:
    model: ../../models/warehouse/models/person
    path: {points: [[2, -1.2], [2, 1.8]], speed: 1.2, loop: true}
  crate: {box: [0.4, 0.4, 0.4], mass: 1, spawnable: 5, pose: {position: [4.5, 1]}}

actuators:
  left: {joint: wheel_l, driver: &wheel {type: servo, mode: velocity, kp: 0.5, max_effort: 0.5, timeout: 0.2}}
  right: {joint: wheel_r, driver: *wheel}

devices:
  joint_states: {type: encoder, joints: [wheel_l, wheel_r], rate: 100}
  scan: {type: lidar, site: lrf, rate: 10, beams: 720, range_min: 0.05, range_max: 12, noise: {stddev: 0.01}}

controllers:
  base: {type: diff_drive, left: [left], right: [right], wheel_radius: 0.05, wheel_separation: 0.3,
         encoder: joint_states, max_linear_velocity: 1.0, max_linear_acceleration: 2.0}

ros:
  topics:
    base/command: {topic: cmd_vel}
    base/odom: {topic: odom}

profiles:
  map: {world: map.yaml} # the same place, as walls made from its map
