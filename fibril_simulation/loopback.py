"""Keeps the pages that we serve on loopback from scripts of other sites in the same browser."""

from __future__ import annotations

import re
from collections.abc import Sequence

REFUSAL = "Only this server's own page may connect. Open it as 127.0.0.1 or localhost."
# Any port, since an SSH tunnel may forward another one.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def is_own_page(hosts: Sequence[str], origins: Sequence[str]) -> bool:
    """Whether a request with these `Host` and `Origin` headers may be served.

    A script of another site sends that site as its Origin. A site that has pointed its DNS name at loopback sends that
    name as the Host. A request with no Origin comes from the address bar, or from a program on this machine.
    """
    if len(hosts) != 1 or not _LOOPBACK_HOST.fullmatch(hosts[0]):
        return False
    return all(origin.lower() == f"http://{hosts[0].lower()}" for origin in origins)
