# A courier with two command topics: cmd_vel for its base, and tray_angle.
model: courier.xml

actuators:
  left: {joint: wheel_l, driver: {type: servo, mode: velocity, kp: 0.3, max_effort: 1}}
  right: {joint: wheel_r, driver: {type: servo, mode: velocity, kp: 0.3, max_effort: 1}}
  tray: {joint: tray, driver: {type: servo, mode: position, kp: 2, max_effort: 1}}

devices:
  scan: {type: lidar, site: laser, rate: 20, beams: 15, angle_min: -0.35, angle_max: 0.35, range_min: 0.01,
         range_max: 6, noise: {stddev: 0.005}}

controllers:
  base: {type: diff_drive, left: [left], right: [right], wheel_radius: 0.06, wheel_separation: 0.26,
         max_linear_acceleration: 3}

ros:
  topics:
    base/command: {topic: cmd_vel}
    tray/command: {topic: tray_angle}

profiles:
  lockstep: # simulated time waits for both commands, after every scan
    lockstep: {input: [base/command, tray/command], period: 0.05, timeout: 10}
