# Cross the person's path while they are away, drive through the doorway, and stop before a crate that has appeared.
duration: 5.0
inputs:
  - {at: 0.0, until: 4.2, input: base/command, value: {vx: 1.0}}
  - {at: 4.2, until: 5.0, input: base/command, value: {vx: 0.0}}
  - {at: 2.0, input: "body:crate_0/spawn", value: {position: [5.2, 0, 0.5]}}
expect:
  - {at: 5.0, signal: "body:base_link.position[x]", near: 4.2, tolerance: 0.2}
  - {at: 5.0, signal: "body:crate_0.position[z]", near: 0.2, tolerance: 0.01}
  - {contact: [base_link, person], occurs: false}
  - {contact: [base_link, crate_0], occurs: false}
