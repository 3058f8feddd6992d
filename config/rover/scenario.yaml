# Forward, a quarter turn to the left, and forward again.
duration: 5.0
inputs:
  - {at: 0.0, until: 1.5, input: base/command, value: {vx: 0.4}}
  - {at: 1.5, until: 3.0, input: base/command, value: {wz: 1.047}}
  - {at: 3.0, until: 4.0, input: base/command, value: {vx: 0.4}}
expect:
  - {at: 5.0, signal: "output:base/odom.pose[yaw]", near: 1.571, tolerance: 0.05}
  - {contact: bumper, occurs: false}
