import numpy as np
from numpy.typing import NDArray

def spelling_features(words: list[str], buckets: int) -> NDArray[np.int32]: ...
