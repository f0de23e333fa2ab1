from .sentences import split as split
from .sentences import stream as stream
from .unspaced import words_of as words_of
