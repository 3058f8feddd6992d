# Two copies of the rover, face to face. Their topics are a/cmd_vel, a/scan, b/cmd_vel and so on.
robots:
  a:
    manifest: ../rover/simulation.yaml
    pose: {position: [-1, 0, 0]}
    # The rovers' own lidars are level with each other's gap. From the nose, each sees the other's body.
    devices: &nose_lidar
      front_lrf: {site: lrf_nose, beams: 361, angle_min: -1.5708, angle_max: 1.5708}
  b:
    manifest: ../rover/simulation.yaml
    pose: {position: [1, 0, 0], rpy: [0, 0, 3.141592653589793]}
    devices: *nose_lidar
