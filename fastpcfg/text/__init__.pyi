from .sentences import split as split
from .sentences import stream as stream
