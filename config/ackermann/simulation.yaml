# A car with a driven rear axle.
model: ../../models/bases/ackermann.xml
world: ../../models/worlds/yard.xml

actuators:
  wheel_rl: {joint: wheel_rl, driver: &wheel {type: servo, mode: velocity, kp: 0.5, ki: 5, max_effort: 1}}
  wheel_rr: {joint: wheel_rr, driver: *wheel}
  steer_fl: {joint: steer_fl, driver: &steer {type: servo, mode: position, kp: 10, kd: 0.4, max_effort: 3}}
  steer_fr: {joint: steer_fr, driver: *steer}

devices:
  joint_states: {type: encoder, joints: [wheel_rl, wheel_rr, steer_fl, steer_fr], rate: 100, resolution: 0.0015}
  imu: {type: imu, site: imu, rate: 100, yaw_drift: 0.002, fields: {orientation: {noise: {stddev: 0.005}}}}
  scan: {type: lidar, site: lrf, rate: 10, range_min: 0.05, range_max: 12, noise: {stddev: 0.01}}

controllers:
  base:
    type: ackermann
    drive: [wheel_rl, wheel_rr]
    steer: [steer_fl, steer_fr]
    wheel_separation: 0.26
    wheelbase: 0.26
    wheel_radius: 0.05
    encoder: joint_states

ros:
  topics:
    base/command: {topic: cmd_vel}
    base/odom: {topic: odom}
    base/joy: {topic: joy}
