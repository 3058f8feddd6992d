# A transfer arm that carries a payload from a pad to a tray.
model: ../../models/arm/arm.xml
keyframe: home
seed: 7

actuators:
  arm:
    joint: arm_joint
    transport: {delay: 0.004}
    driver: {type: servo, mode: position, kp: 40, kd: 2, max_effort: 5}
  motor: {actuator: belt_motor}

devices:
  joint_states: {type: encoder, joints: [arm_joint, wrist_joint, belt_joint], rate: 100, resolution: 0.0015}
  front_lrf: {type: lidar, site: lrf, rate: 10, delay: 0.025, beams: 181, angle_min: -1.571, angle_max: 1.571,
              range_min: 0.05, range_max: 5, noise: {stddev: 0.005}}
  pad: {type: sensor, sensor: pad_touch, rate: 100}

domains:
  suction: {type: suction, body: cup, max_force: 8}
  goal: {type: zone, site: goal_zone}
  competition:
    type: competition
    duration: 60
    rules:
      - {event: entry, where: {domain: goal, body: payload}, points: 10}
      - {event: exit, where: {domain: goal, body: payload}, points: -10}

profiles:
  full:
    devices:
      joint_states: {rate: 1000}
      front_lrf: {rate: 40, beams: 1081}
  ros2_control: # for its topic-based hardware; arm_joint takes a position, and belt_joint an effort
    controllers: {joints: {type: joint_group}}
    ros:
      tf_tree: false
      topics:
        joints/command: {topic: robot_joint_commands}
        joint_states: {topic: robot_joint_states, fields: [position, velocity]}
  actions: # with no ros2_control: serves arm_controller/follow_joint_trajectory
    controllers: {arm_controller: {type: joint_group, actuators: [arm]}}
