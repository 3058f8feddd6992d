# a drives 0.4 m toward b, which stays where it is and sees a come closer.
duration: 2.0
inputs:
  - {at: 0.0, until: 1.0, input: a/base/command, value: {vx: 0.4}}
  - {at: 1.0, input: a/base/command, value: {vx: 0}}
expect:
  - {at: 2.0, signal: "body:a/base_link.position[x]", near: -0.6, tolerance: 0.02}
  - {signal: "body:b/base_link.position[x]", near: 1.0, tolerance: 0.001}
  - {at: 0.05, signal: "device:b/front_lrf.ranges[180]", near: 1.62, tolerance: 0.05}
  - {at: 2.0, signal: "device:b/front_lrf.ranges[180]", near: 1.22, tolerance: 0.05}
