from collections.abc import Callable
from typing import Any, TypeVar, final

_Result = TypeVar("_Result")

@final
class Stop:
    def set(self) -> None: ...

def obey(stop: Stop) -> None: ...
def within(seconds: float | None, function: Callable[..., _Result], *arguments: Any) -> _Result: ...
