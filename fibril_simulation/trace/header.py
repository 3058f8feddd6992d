"""What a trace holds before its first frame: the format version, the provenance, the names and the model."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fibril_simulation.errors import InputError
from fibril_simulation.layout import STAGES, Layout
from fibril_simulation.model.files import ModelFiles
from fibril_simulation.provenance import Provenance
from fibril_simulation.record import freeze
from fibril_simulation.trace import schema
from fibril_simulation.trace.codec import to_json
from fibril_simulation.trace.declared_types import check_types
from fibril_simulation.trace.embedded_models import (
    MAX_PLAIN_BYTES,
    EmbeddedModels,
    list_models,
    model_bytes,
    write_models,
)
from fibril_simulation.trace.mcap_input import MAX_RECORD_BYTES, UNREADABLE, DamagedTraceError, McapInput

if TYPE_CHECKING:
    from fibril_simulation.trace.index import Index
    from fibril_simulation.trace.mcap_output import McapOutput

_TEXT_FIELDS = frozenset(each.name for each in dataclasses.fields(Provenance) if each.type == "str")


@dataclass(frozen=True)
class TraceHeader:
    """All that a trace needs besides its frames.

    `manifest` is the resolved Manifest, as JSON. `models` is empty in a trace that lacks its model files.
    """

    layout: Layout
    provenance: Provenance
    manifest: Mapping[str, Any]
    models: Mapping[str, ModelFiles]


def write_header(output: McapOutput, header: TraceHeader, format_version: int) -> None:
    lean = format_version == schema.LEAN_FORMAT_VERSION
    models = dict(header.models)
    size = model_bytes(models)
    compressed = lean or size > MAX_PLAIN_BYTES
    listed = list_models(models, compressed)
    document = {"layout": header.layout.to_json(), "manifest": header.manifest, "models": listed, "model_bytes": size}
    provenance = {
        key: value if key in _TEXT_FIELDS else to_json(value) for key, value in vars(header.provenance).items()
    }

    output.start(f"fibril_simulation {header.provenance.package_version}")
    output.add_metadata(schema.FORMAT, {"format_version": str(format_version)})
    output.add_metadata(schema.PROVENANCE, provenance)
    if lean:
        output.add_compressed_attachment(schema.LEAN_HEADER_ATTACHMENT, to_json(document).encode())
    else:
        output.add_attachment(schema.HEADER_ATTACHMENT, "application/json", to_json(document).encode())
    write_models(output, models, compressed)


def is_lean(index: Index) -> bool:
    return schema.LEAN_HEADER_ATTACHMENT in index.attachments


def read_header(file: McapInput, index: Index) -> TraceHeader:
    if schema.FORMAT not in index.metadata and index.finished and not index.damaged:
        raise InputError(
            "this MCAP file is not a fibril_simulation trace (a rosbag, perhaps); "
            "record one with `fibril_sim run --trace` or the node's `trace_path`",
            file=file.path,
        )
    try:
        if schema.FORMAT in index.metadata:
            _check_version(file, index.metadata[schema.FORMAT][0])
        if schema.HEADER_ATTACHMENT not in index.attachments and not is_lean(index):
            raise DamagedTraceError(
                "this MCAP file has no whole trace header: it is not a fibril_simulation trace, "
                "or it was cut off or damaged before its first frame",
                file=file.path,
            )
        stored = file.metadata(index.metadata[schema.PROVENANCE][0])
        known = {each.name for each in dataclasses.fields(Provenance)} & set(stored)
        fields: dict[str, Any] = {}
        for key in known:
            fields[key] = stored[key] if key in _TEXT_FIELDS else freeze(json.loads(stored[key]))
        if is_lean(index):
            name = schema.LEAN_HEADER_ATTACHMENT
            text = file.compressed_attachment(index.attachments[name], name)
        else:
            text = file.attachment(index.attachments[schema.HEADER_ATTACHMENT], schema.HEADER_ATTACHMENT)
        document = json.loads(text)
        models = EmbeddedModels(file, index.attachments, freeze(document["models"]))
        provenance = Provenance(**fields)
        check_types(provenance, Provenance)
        check_types(document["manifest"], dict)
        return TraceHeader(_checked_layout(document["layout"]), provenance, document["manifest"], models)
    except UNREADABLE as error:
        problem = f"the trace's header is damaged ({error}), so its frames have no names; use another copy"
        raise DamagedTraceError(problem, file=file.path) from error


def _check_version(file: McapInput, offset: int) -> None:
    # A later format may checksum its metadata differently.
    version = int(file.unchecked_metadata(offset)["format_version"])
    if version > schema.FORMAT_VERSION:
        raise InputError(
            f"this trace has format version {version}, and this fibril_simulation reads up to "
            f"{schema.FORMAT_VERSION}; upgrade fibril_simulation",
            file=file.path,
        )


def _checked_layout(document: Mapping[str, Any]) -> Layout:
    """The Layout of a header. Decoding trusts it, so raise ValueError here if no run could have had it."""
    layout = Layout.from_json(document)
    check_types(layout, Layout)
    if not 1e-9 <= layout.timestep <= 1e6:
        raise ValueError(f"the timestep is {layout.timestep}")
    start = 0
    for column in layout.columns:
        if column.start != start or column.size < 0 or column.stage not in STAGES:
            raise ValueError(f"{column.selector} is out of place")
        start += column.size
    if start * 8 > MAX_RECORD_BYTES:
        raise ValueError(f"a frame cannot have {start} values")
    for name, source in (*layout.devices.items(), *layout.outputs.items()):
        numeric = all(np.dtype(each.dtype).kind in "biuf" and min(each.shape, default=0) >= 0 for each in source.fields)
        if name != source.id or not numeric or source.size * source.dtype.itemsize > MAX_RECORD_BYTES:
            raise ValueError(f"{source.id} has impossible fields")
    return layout
