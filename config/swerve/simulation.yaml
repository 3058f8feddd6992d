# A base on four steered and driven wheels.
model: ../../models/bases/swerve.xml
world: ../../models/worlds/yard.xml

actuators:
  wheel_fl: {joint: wheel_fl, driver: &wheel {type: servo, mode: velocity, kp: 0.5, ki: 5, max_effort: 1}}
  wheel_fr: {joint: wheel_fr, driver: *wheel}
  wheel_rl: {joint: wheel_rl, driver: *wheel}
  wheel_rr: {joint: wheel_rr, driver: *wheel}
  steer_fl: {joint: steer_fl, driver: &steer {type: servo, mode: position, kp: 10, kd: 0.4, max_effort: 3}}
  steer_fr: {joint: steer_fr, driver: *steer}
  steer_rl: {joint: steer_rl, driver: *steer}
  steer_rr: {joint: steer_rr, driver: *steer}

devices:
  joint_states: {type: encoder, rate: 100, resolution: 0.0015}
  imu: {type: imu, site: imu, rate: 100, yaw_drift: 0.002, fields: {orientation: {noise: {stddev: 0.005}}}}
  scan: {type: lidar, site: lrf, rate: 10, range_min: 0.05, range_max: 12, noise: {stddev: 0.01}}

controllers:
  base:
    type: swerve
    modules:
      - {drive: wheel_fl, steer: steer_fl, position: [0.16, 0.16]}
      - {drive: wheel_fr, steer: steer_fr, position: [0.16, -0.16]}
      - {drive: wheel_rl, steer: steer_rl, position: [-0.16, 0.16]}
      - {drive: wheel_rr, steer: steer_rr, position: [-0.16, -0.16]}
    wheel_radius: 0.05
    encoder: joint_states
    max_linear_acceleration: 1.0
    max_angular_acceleration: 4.0

ros:
  topics:
    base/command: {topic: cmd_vel}
    base/odom: {topic: odom}
    base/joy: {topic: joy}
