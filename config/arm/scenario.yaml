duration: 6.0
inputs:
  - {at: 0.5, input: arm/command, value: 1.5}
  - {at: 2.0, input: arm/command, value: -1.48}
  - {at: 4.2, input: motor/command, value: 0.5}
  - {at: 5.0, input: arm/command, value: 0}
expect:
  - {at: 4.5, signal: "joint:arm_joint.position", near: -1.48, tolerance: 0.08}
