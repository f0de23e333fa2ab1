import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, final

@final
class TokenPatterns:
    def __init__(
        self, pattern: re.Pattern[str], ignored: Iterable[str], keywords: Mapping[str, Callable[[Any], Any]]
    ) -> None: ...

@final
class TextCursor:
    position: int
    def __init__(self, text: str, token_class: type) -> None: ...
    def next_token(self, patterns: TokenPatterns) -> Any: ...
