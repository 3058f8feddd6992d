import pytest

from fibril_simulation.errors import InputError
from fibril_simulation.manifest.parameters import ParameterSet
from fibril_simulation.manifest.size_limits import MAX_VALUES, refuse_oversized


@pytest.mark.parametrize(
    "text",
    [
        "a: [" + "1," * 900_000 + "]",
        "".join(f"{index}: 1\n" for index in range(MAX_VALUES + 1)),
        "a: &a [" + "1," * 1000 + "]\nb: [" + "*a," * 200 + "]",
        "a: " + "[" * 40 + "]" * 40,
    ],
    ids=["list", "mapping", "aliases", "levels"],
)
def test_an_oversized_document_is_refused_before_it_is_parsed(text):
    with pytest.raises(InputError, match=r"big\.yaml.*more than"):
        refuse_oversized(text, "big.yaml")


def test_a_document_at_the_limit_passes():
    assert refuse_oversized("a: [" + "1," * (MAX_VALUES - 1) + "]", "big.yaml") is None


def test_a_parameter_set_has_a_limit():
    with pytest.raises(InputError, match="10,000 keys"):
        ParameterSet.of({f"physics.k{index}": 1 for index in range(10_001)})
