"""Tables as JSON holds them."""

import json
from typing import Any

import numpy as np
import pandas as pd


def records(value: Any) -> Any:
    """A frame as a list of rows, with null for what JSON cannot hold; anything else as it is."""
    if not isinstance(value, pd.DataFrame):
        return value
    rows = value.reset_index(drop=value.index.name is None).to_dict("records")
    return json.loads(json.dumps(rows, default=np.ndarray.tolist), parse_constant=lambda _: None)
