from .converter import UniversalWord as UniversalWord
from .converter import universal_dependencies as universal_dependencies
from .output import to_ud as to_ud
