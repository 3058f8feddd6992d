# A tracked robot on a course with a step, stairs and a ramp.
model: ../../models/crawler/crawler.xml
world: ../../models/worlds/course.xml
physics: {timestep: 0.002}

actuators:
  left: {body: track_l, driver: &track {type: track, axis: [0, 1, 0], max_acceleration: 4, timeout: 0.2}}
  right: {body: track_r, driver: *track}

devices:
  joint_states: {type: encoder, belts: [left, right], rate: 50}
  imu: {type: imu, site: imu, rate: 100, yaw_drift: 0.002, fields: {orientation: {noise: {stddev: 0.005}}}}
  scan: {type: lidar, site: lrf, rate: 10, range_min: 0.05, range_max: 12, noise: {stddev: 0.01}}

controllers:
  base: {type: skid_steer, left: [left], right: [right], track_separation: 0.34, turn_slip: 3.2, encoder: joint_states}

ros:
  topics:
    base/command: {topic: cmd_vel}
    base/odom: {topic: odom}
    base/joy: {topic: joy}

profiles:
  tracks: # no controller: left/command and right/command take m/s
    actuators: {left: {driver: {timeout: 0}}, right: {driver: {timeout: 0}}}
    controllers: null
    ros: null
