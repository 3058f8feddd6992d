# A base on four omni wheels.
model: ../../models/bases/omni.xml
world: ../../models/worlds/yard.xml

actuators:
  wheel_fl: {joint: wheel_fl, driver: &wheel {type: servo, mode: velocity, kp: 0.5, ki: 5, max_effort: 1}}
  wheel_fr: {joint: wheel_fr, driver: *wheel}
  wheel_rl: {joint: wheel_rl, driver: *wheel}
  wheel_rr: {joint: wheel_rr, driver: *wheel}

devices:
  joint_states: {type: encoder, joints: [wheel_fl, wheel_fr, wheel_rl, wheel_rr], rate: 100, resolution: 0.0015}
  imu: {type: imu, site: imu, rate: 100, yaw_drift: 0.002, fields: {orientation: {noise: {stddev: 0.005}}}}
  scan: {type: lidar, site: lrf, rate: 10, range_min: 0.05, range_max: 12, noise: {stddev: 0.01}}

controllers:
  base:
    type: omni
    wheels:
      - {actuator: wheel_fl, position: [0.1273, 0.1273]}
      - {actuator: wheel_fr, position: [0.1273, -0.1273]}
      - {actuator: wheel_rl, position: [-0.1273, 0.1273]}
      - {actuator: wheel_rr, position: [-0.1273, -0.1273]}
    wheel_radius: 0.05
    encoder: joint_states
    max_linear_acceleration: 1.0
    max_angular_acceleration: 4.0

ros:
  topics:
    base/command: {topic: cmd_vel}
    base/odom: {topic: odom}
    base/joy: {topic: joy}
