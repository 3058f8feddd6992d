# Pick the payload off the pad, carry it over the top, and put it in the tray.
duration: 6.0
inputs:
  - {at: 0.5, input: arm/command, value: 1.5}
  - {at: 1.5, input: suction/command, value: true}
  - {at: 2.0, input: arm/command, value: -1.48}
  - {at: 4.2, input: motor/command, value: 0.5}
  - {at: 4.5, input: suction/command, value: false}
  - {at: 5.0, input: arm/command, value: 0}
expect:
  - {at: 4.5, signal: "joint:arm_joint.position", near: -1.48, tolerance: 0.08}
  - {event: attachment, count: 1}
  - {name: the payload stays on the cup, from: 1.5, to: 4.4, event: detachment, occurs: false}
  - {name: the payload reaches the tray, event: score}
