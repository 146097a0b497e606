"""The JSON format of a SyntaxGym suite. Other keys are ignored."""

from msgspec import Struct

from inducta.data.stimuli.items import RegionMetric


class _Region(Struct):
    region_number: int
    content: str


class _Condition(Struct):
    condition_name: str
    regions: list[_Region]


class _Item(Struct):
    conditions: list[_Condition]


class _Prediction(Struct):
    formula: str


class _Metadata(Struct, frozen=True):
    name: str = ""
    metric: RegionMetric = "sum"


class SuiteDocument(Struct):
    """The top-level object."""

    items: list[_Item]
    meta: _Metadata = _Metadata()
    predictions: tuple[_Prediction | str, ...] = ()
