"""Virtual motor drivers: one module for each `type`."""
