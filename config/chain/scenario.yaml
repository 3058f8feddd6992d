# Nothing drives the chain, so its energy of motion stays within what it started with.
duration: 2.0
expect:
  - {signal: "physics:kinetic_energy", max: 6}
