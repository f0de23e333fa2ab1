from . import pcfg as pcfg
from .lines import without_marks as without_marks
from .table import naming as naming
from .table import read_file as read_file
from .table import read_string as read_string
from .table import write_file as write_file
