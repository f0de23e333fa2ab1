import numpy as np

def max_matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray: ...
def log_dots(
    left: np.ndarray,
    right: np.ndarray,
    places: np.ndarray,
    left_slopes: np.ndarray | None = None,
    right_slopes: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]: ...
