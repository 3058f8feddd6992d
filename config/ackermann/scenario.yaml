# Half a circle of radius 0.5 m.
duration: 4.5
inputs:
  - {at: 0.0, until: 3.927, input: base/command, value: {vx: 0.4, wz: 0.8}}
  - {at: 3.927, input: base/command, value: {vx: 0}}
expect:
  - {at: 4.5, signal: "body:base_link.position", near: [0, 1, 0.05], tolerance: 0.1}
