from .teaching import distill as distill
