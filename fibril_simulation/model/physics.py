"""Set a compiled model's options by the names that MJCF's `<option>` gives them."""

from __future__ import annotations

from collections.abc import Mapping

import mujoco

from fibril_simulation.errors import InputError, no_such
from fibril_simulation.model.number_rules import NOT_NEGATIVE, POSITIVE, SOLIMP, SOLREF, VECTOR, NumberRule

_COUNT = NumberRule(minimum=0, whole=True)
_NUMBERS = {
    **dict.fromkeys(("timestep", "impratio"), POSITIVE),
    **dict.fromkeys(("tolerance", "ls_tolerance", "noslip_tolerance", "ccd_tolerance"), NOT_NEGATIVE),
    **dict.fromkeys(("sleep_tolerance", "density", "viscosity", "o_margin"), NOT_NEGATIVE),
    **dict.fromkeys(("gravity", "wind", "magnetic"), VECTOR),
    **dict.fromkeys(("iterations", "ls_iterations", "noslip_iterations", "ccd_iterations"), _COUNT),
    **dict.fromkeys(("sdf_iterations", "sdf_initpoints"), _COUNT),
    "o_solref": SOLREF,
    "o_solimp": SOLIMP,
    "o_friction": NumberRule(1, 5, minimum=0),
}
# In the order of MuJoCo's enums.
_CHOICES = {
    "integrator": ("Euler", "RK4", "implicit", "implicitfast", "discrete"),
    "cone": ("pyramidal", "elliptic"),
    "jacobian": ("dense", "sparse", "auto"),
    "solver": ("PGS", "CG", "Newton"),
    "fricmix": ("max", "geometric", "min"),
    "solmix": ("average", "series"),
}
_SWITCH = {"enable": True, "true": True, "disable": False, "false": False}
_LAST_ACTUATOR_GROUP = 30


def set_physics(model: mujoco.MjModel, options: Mapping[str, object]) -> None:
    """Set `<option>` attributes, and under `flag` those of `<flag>`. The others keep their values."""
    for name, value in options.items():
        key = f"physics.{name}"
        if name in _NUMBERS:
            rule = _NUMBERS[name]
            numbers = rule.read(value, key)
            if rule.max_count > 1:
                getattr(model.opt, name)[: len(numbers)] = numbers
            else:
                setattr(model.opt, name, int(numbers[0]) if rule.whole else numbers[0])
        elif name in _CHOICES:
            choices = [each.lower() for each in _CHOICES[name]]
            if str(value).lower() not in choices:
                raise InputError(no_such(name, str(value), _CHOICES[name]), key=key)
            setattr(model.opt, name, choices.index(str(value).lower()))
        elif name == "actuatorgroupdisable":
            groups = NumberRule(0, _LAST_ACTUATOR_GROUP + 1, minimum=0, whole=True).read(value, key)
            if max(groups, default=0) > _LAST_ACTUATOR_GROUP:
                raise InputError(f"actuator groups go from 0 to {_LAST_ACTUATOR_GROUP}", key=key)
            model.opt.disableactuator = sum(1 << int(group) for group in set(groups))
        elif name == "flag":
            if not isinstance(value, Mapping):
                raise InputError(f"expected flags by name, such as {{warmstart: disable}}, not {value!r}", key=key)
            for flag, state in value.items():
                _set_flag(model.opt, str(flag), state)
        elif name in _flags():
            raise InputError(f"{name} is a flag; write flag: {{{name}: enable}} or disable", key=key)
        else:
            raise InputError(no_such("option", name, [*_NUMBERS, *_CHOICES, "actuatorgroupdisable", "flag"]), key=key)


def chosen_option(model: mujoco.MjModel, name: str) -> str:
    """An option that is a choice, such as the integrator, as MJCF spells it."""
    return _CHOICES[name][int(getattr(model.opt, name))]


def options_schema() -> dict[str, object]:
    """The JSON Schema of the options that `set_physics` takes."""
    switches = {name: {"enum": ["enable", "disable", True, False]} for name in _flags()}
    known = {
        **{name: {"type": "number" if each.max_count == 1 else ["array", "string"]} for name, each in _NUMBERS.items()},
        **{name: {"enum": sorted({*each, *map(str.lower, each)})} for name, each in _CHOICES.items()},
        "actuatorgroupdisable": {"type": ["integer", "array", "string"]},
        "flag": {"properties": switches, "additionalProperties": False},
    }
    return {"properties": known, "additionalProperties": False}


def _flags() -> dict[str, tuple[str, int]]:
    """The field and bit of each flag."""
    fields = {"disableflags": mujoco.mjDISABLESTRING, "enableflags": mujoco.mjENABLESTRING}
    return {name.lower(): (field, 1 << bit) for field, names in fields.items() for bit, name in enumerate(names)}


def _set_flag(option: mujoco.MjOption, name: str, state: object) -> None:
    key, flags = f"physics.flag.{name}", _flags()
    if name not in flags:
        raise InputError(no_such("flag", name, flags), key=key)
    enabled = _SWITCH.get(str(state).lower())
    if enabled is None:
        raise InputError(f"expected enable, disable, true or false, not {state!r}", key=key)
    field, bit = flags[name]
    is_set = enabled if field == "enableflags" else not enabled
    others = getattr(option, field) & ~bit
    setattr(option, field, others | bit if is_set else others)
