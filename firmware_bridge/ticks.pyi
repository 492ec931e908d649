import numpy as np
from numpy.typing import NDArray

def parse_ticks(cells: NDArray[np.bytes_], power: int) -> NDArray[np.int64]: ...
