from .svg import to_svg as to_svg
from .terminal import draw as draw
