# The courier must reach the wall and tip its tray, and never touch the wall.
duration: 8
expect:
  - {name: never hits the wall, contact: [courier, wall], occurs: false}
  - {name: delivers, signal: "joint:tray.position", min: 0.4, eventually: true}
