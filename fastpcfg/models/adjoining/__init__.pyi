from .model import written_model as written_model
