"""The names and the ROS 2 message definition of the trace format. `docs/trace-format.md` describes them."""

from __future__ import annotations

from typing import Literal

from fibril_simulation.frame import Phase

Detail = Literal["full", "lean"]

FULL_FORMAT_VERSION = 1
LEAN_FORMAT_VERSION = 2
FORMAT_VERSION = LEAN_FORMAT_VERSION
"""The latest that this release reads."""

FRAME_CHANNEL = 1
TOPIC = "/fibril_simulation/frames"
SCHEMA_NAME = "fibril_simulation/msg/Frame"
PHASES: tuple[Phase, ...] = ("raw", "acquired", "delivered", "output")

SPAN_CHANNEL = 2
SPAN_TOPIC = "/fibril_simulation/spans"
SPAN_SCHEMA_NAME = "fibril_simulation/msg/Span"

# Metadata records.
FORMAT = "fibril_simulation"
PROVENANCE = "provenance"
NOTE = "note"
STAMPS = "stamps"
INCIDENTS = "incidents"
INCIDENTS_SO_FAR = "incidents_so_far"
END = "end"

HEADER_ATTACHMENT = "header.json"
LEAN_HEADER_ATTACHMENT = "header.json.zst"

_DIVIDER = "=" * 80
DEFINITION = f"""\
uint64 tick
float64[] values  # named by layout.columns in the attachment {HEADER_ATTACHMENT}
fibril_simulation/Input[] inputs
fibril_simulation/Contact[] contacts
fibril_simulation/Sample[] outputs
fibril_simulation/Sample[] samples
fibril_simulation/Event[] events
fibril_simulation/DomainExecution[] domains
{_DIVIDER}
MSG: fibril_simulation/Input
string id
string origin
string value  # JSON
{_DIVIDER}
MSG: fibril_simulation/Contact
float64[3] position
float64 distance
float64[9] frame
float64[6] wrench
float64 adhesion
int32[2] geoms
int32[2] flexes
int32[2] bodies
uint32 dimension
uint32 active
{_DIVIDER}
MSG: fibril_simulation/Sample
uint8 RAW=0
uint8 ACQUIRED=1
uint8 DELIVERED=2
uint8 OUTPUT=3
int64 acquired_tick
uint8 phase
bool repeated  # both arrays are empty: the value is that of this source's previous sample in this list
string source
float64[] values  # a source whose fields are all float64
uint8[] data  # any other source
{_DIVIDER}
MSG: fibril_simulation/Event
string type
string domain
string data  # JSON
{_DIVIDER}
MSG: fibril_simulation/DomainExecution
string id
string state  # JSON
"""

SPAN_DEFINITION = """\
uint64 first_tick
uint64 ticks
int64 values_crc
uint32 samples_crc
int64[] stamps
float64[] numbers
string log  # JSON, in which each 0.0 stands for the next of numbers
"""


def log_time(tick: int, timestep: float) -> int:
    """A frame's MCAP log time: simulated nanoseconds."""
    return round(tick * timestep * 1e9)


def tick_at(nanoseconds: int, timestep: float) -> int:
    return round(nanoseconds / 1e9 / timestep)
