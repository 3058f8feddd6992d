"""What users write in YAML: Manifests, parameter sets and Scenarios."""
