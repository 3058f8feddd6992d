"""The Manifest's JSON Schema, with every type of component that is installed."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import textwrap
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from fibril_simulation.components.api.controller import Controller
from fibril_simulation.components.api.device import Device
from fibril_simulation.components.api.domain import Domain
from fibril_simulation.components.api.driver import Driver
from fibril_simulation.components.api.registry import component_class, type_names
from fibril_simulation.manifest.sections import ManifestSettings
from fibril_simulation.manifest.settings import Settings
from fibril_simulation.model.physics import options_schema
from fibril_simulation.model.properties import property_names

_BASES: tuple[Any, ...] = (Driver, Device, Controller, Domain)


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        """Describe each key by its docstring. Pydantic can do so too, but at a cost to the start of every program."""
        result, settings = super().model_schema(schema), schema["cls"]
        for name, field in settings.model_fields.items():
            owner = next(each for each in settings.__mro__ if name in inspect.get_annotations(each))
            if text := _attribute_docstrings(owner).get(name):
                result["properties"][field.alias or name].setdefault("description", text)
        return result

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        """Leave out a default that is a whole section, since it only repeats the defaults of its keys."""
        result = super().default_schema(schema)
        return {key: value for key, value in result.items() if key != "default" or not isinstance(value, dict | None)}


@functools.cache
def _attribute_docstrings(settings: type[Settings]) -> dict[str, str]:
    """The string that follows each key in a class's source, by the key's name."""
    try:
        source = inspect.getsource(settings)
    except (OSError, TypeError):  # An extension may come without its source.
        return {}
    (definition,) = ast.parse(textwrap.dedent(source)).body
    docstrings = {}
    for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                docstrings[name] = inspect.cleandoc(text)
    return docstrings


def manifest_schema() -> dict[str, Any]:
    """The schema that editors use. It has keys, types and ranges, but not the names in a model."""
    classes = {base: {name: component_class(base, name) for name in type_names(base.section)} for base in _BASES}
    every: list[Any] = [ManifestSettings, *(each for by_name in classes.values() for each in by_name.values())]
    found, document = models_json_schema([(each, "validation") for each in every], schema_generator=_Generator)
    definitions = document["$defs"]
    for base, by_name in classes.items():
        references = {name: found[each, "validation"] for name, each in by_name.items()}
        definitions[base.section] = _by_type(references, default="direct" if base is Driver else None)
    definitions["EndpointSettings"]["properties"]["driver"] = {"$ref": "#/$defs/drivers"}
    root = definitions.pop(ManifestSettings.__name__)
    root["properties"]["physics"] |= options_schema()
    for section, kind in (("links", "body"), ("joints", "joint")):
        known = {name: {"type": ["number", "array", "string"]} for name in property_names(kind)}
        root["properties"][section]["additionalProperties"] = {"properties": known, "additionalProperties": False}
    for base in _BASES[1:]:
        # A placed robot's components, like a profile's, may be fragments to merge, so they are not checked.
        root["properties"][base.section] = {
            "type": "object",
            "additionalProperties": {"$ref": f"#/$defs/{base.section}"},
        }
    definitions["RobotEntry"]["properties"]["actuators"] = {"type": "object"}
    return {"$schema": _Generator.schema_dialect, **root, "title": "fibril_simulation Manifest", "$defs": definitions}


def _by_type(references: dict[str, JsonSchemaValue], default: str | None) -> JsonSchemaValue:
    """A schema that picks a component's own by its `type`. `default` is the type of one that names none."""
    cases = []
    for name, reference in references.items():
        condition = {"properties": {"type": {"const": name}}, "required": [] if name == default else ["type"]}
        cases.append({"if": condition, "then": reference})
    choice: JsonSchemaValue = {
        "type": "object",
        "properties": {"type": {"enum": list(references)}},
        "required": [] if default else ["type"],
    }
    if cases:
        choice["allOf"] = cases
    return choice
