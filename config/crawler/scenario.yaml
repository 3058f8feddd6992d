# Over the step, up the stairs and down the ramp.
duration: 19.0
inputs:
  - {at: 0.0, until: 18.5, input: base/command, value: {vx: 0.5}}
expect:
  - {name: it reaches the landing, contact: [track_l, landing]}
  - {at: 19.0, signal: "body:base_link.position[x]", min: 8.5}
  - {at: 19.0, signal: "body:base_link.position[z]", near: 0.08, tolerance: 0.01}
