# A two-wheeled rover in a furnished room, with the topics of a typical indoor robot.
model: ../../models/rover/rover.xml
world: ../../models/worlds/room.xml
seed: 1

actuators:
  left:
    joint: wheel_l
    transport: {delay: 0.002}
    driver: {type: servo, mode: velocity, kp: 0.5, max_effort: 0.5, timeout: 0.2}
  right:
    joint: wheel_r
    transport: {delay: 0.002}
    driver: {type: servo, mode: velocity, kp: 0.5, max_effort: 0.5, timeout: 0.2}

devices:
  joint_states: {type: encoder, joints: [wheel_l, wheel_r], rate: 100, resolution: 0.0015}
  imu:
    type: imu
    site: imu
    rate: 200
    delay: 0.002
    yaw_drift: 0.002
    fields:
      orientation: {noise: {stddev: 0.005}}
      angular_velocity: {noise: {stddev: 0.002}}
      linear_acceleration: {noise: {stddev: 0.02}}
  front_lrf: {type: lidar, site: lrf, rate: 10, delay: 0.025, beams: 720, range_min: 0.05, range_max: 12,
              noise: {stddev: 0.01}}

controllers:
  base:
    type: diff_drive
    left: [left]
    right: [right]
    wheel_radius: 0.05
    wheel_separation: 0.3
    encoder: joint_states
    max_linear_velocity: 1.0
    max_linear_acceleration: 2.0

ros:
  topics:
    front_lrf: {topic: scan}
    base/command: {topic: cmd_vel}
    base/odom: {topic: odom}
    base/joy: {topic: joy}

profiles:
  stamped: # cmd_vel as TwistStamped
    ros: {topics: {base/command: {stamped: true}}}
  ros2_control: # for its topic-based hardware; the stack drives the wheels and gives odometry and tf
    controllers: {base: null, joints: {type: joint_group}}
    ros:
      tf_tree: false
      topics:
        base/command: null
        base/odom: null
        base/joy: null
        joints/command: {topic: robot_joint_commands}
        joint_states: {topic: robot_joint_states, fields: [position, velocity]}
  sensors: # one of each other Device; the camera needs OpenGL
    devices:
      points: {type: lidar_3d, site: lidar_top, rate: 10, channels: 16, beams: 720, exclude_self: true,
               elevation_min: -0.1, elevation_max: 0.4, noise: {stddev: 0.01}}
      camera: {type: camera, site: camera, rate: 10, delay: 0.08, depth: true}
      sonar: {type: range, site: lrf_nose, field_of_view: 0.3, range_max: 4}
      compass: {type: magnetometer, site: imu}
      bumper: {type: bumper, geom: bumper}
      ground_truth: {type: pose, site: base_link}
