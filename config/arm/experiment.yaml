# How heavy may the payload be, and does a gentler arm carry more?
manifest: simulation.yaml
scenario: scenario.yaml
parameters:
  body:payload.mass: [0.25, 0.5, 0.7]
  actuators.arm.driver.max_effort: [4.5, 8]
metrics:
  distance_to_tray: {signal: "body:payload.position", target: [-0.399, 0, 0.23], reduce: last}
  scored_at: {event: score, reduce: first}
