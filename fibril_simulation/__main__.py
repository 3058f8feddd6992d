"""`python -m fibril_simulation` is `fibril_sim`."""

from __future__ import annotations

from fibril_simulation.cli.main import main

if __name__ == "__main__":
    main()
