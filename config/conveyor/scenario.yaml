duration: 6.0
inputs:
  - {at: 0.0, input: belt/command, value: 0.5}
expect:
  - {at: 1.0, signal: "joint:box3_joint.velocity[x]", near: 0.5, tolerance: 0.005}
  - {event: entry, count: 3}
