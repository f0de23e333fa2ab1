from . import pcfg as pcfg
from . import text as text
from .lines import without_marks as without_marks
from .table import naming as naming
from .table import read_file as read_file
from .table import write_file as write_file
