manifest: courier.yaml
manifest_profile: lockstep
scenario: delivery.yaml
stack: {command: python3 navigation_node.py}
seeds: [1, 2]
random:
  faults:
    - {subjects: [scan], kinds: [freeze], count: 2, length: [0.5, 1.2], to: 3}
    - {subjects: [left, right, tray], kinds: [{type: slow, delay: [0.01, 0.04]}], count: [1, 2]}
  pushes:
    - {subjects: [courier], force: [1, 4]}
  start:
    body:courier.initial_position: {min: [-0.2, -0.2, 0.06], max: [0.2, 0.2, 0.06]}
