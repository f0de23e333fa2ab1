from typing import final

@final
class BracketMatcher:
    def __new__(cls, equals: list[list[int]]) -> BracketMatcher: ...
