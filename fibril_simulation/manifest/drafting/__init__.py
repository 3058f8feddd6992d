"""Draft a Manifest from a bare model. `inferring` gives the steps, and `first_manifest` is what `init` runs."""
