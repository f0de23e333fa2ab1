from .raw_corpus import expected_counts as expected_counts
from .variational import mean_field_weights as mean_field_weights
