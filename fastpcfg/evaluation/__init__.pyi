from .parseval import evaluate as evaluate
from .significance import paired_bootstrap as paired_bootstrap
