# Five links joined by spring-dampers. The dampers are too strong for an explicit step of 2 ms.
model: ../../models/chain/chain.xml
keyframe: home
physics: {timestep: 0.002, integrator: implicitfast}

devices:
  joint_states: {type: encoder, rate: 100}

profiles:
  explicit: {physics: {integrator: Euler}} # diverges
  rk4: {physics: {integrator: RK4}} # diverges: a higher order is no cure
  small_steps: {physics: {integrator: Euler, timestep: 0.0001}} # holds, with twenty times the steps
  implicit: {physics: {integrator: implicit}} # holds
