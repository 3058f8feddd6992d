# A base on four mecanum wheels.
model: ../../models/bases/mecanum.xml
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
    type: mecanum
    front_left: wheel_fl
    front_right: wheel_fr
    rear_left: wheel_rl
    rear_right: wheel_rr
    wheel_separation: 0.3
    wheelbase: 0.3
    wheel_radius: 0.05
    encoder: joint_states
    max_linear_acceleration: 1.0
    max_angular_acceleration: 4.0

ros:
  topics:
    base/command: {topic: cmd_vel}
    base/odom: {topic: odom}
    base/joy: {topic: joy}
