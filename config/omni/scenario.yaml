# The painted square, without turning.
duration: 11.0
inputs:
  - {at: 0.0, until: 2.5, input: base/command, value: {vx: 0.4}}
  - {at: 2.5, until: 5.0, input: base/command, value: {vy: 0.4}}
  - {at: 5.0, until: 7.5, input: base/command, value: {vx: -0.4}}
  - {at: 7.5, until: 10.0, input: base/command, value: {vy: -0.4}}
  - {at: 10.0, input: base/command, value: {vx: 0}}
expect:
  - {at: 5.3, signal: "body:base_link.position", near: [1, 1, 0.05], tolerance: 0.1}
  - {at: 11.0, signal: "body:base_link.position", near: [0, 0, 0.05], tolerance: 0.1}
