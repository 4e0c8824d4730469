from .container import Tracks as Tracks
from .exports.export import to_napari as to_napari
from .exports.export import with_own_columns as with_own_columns
from .exports.submissions import write_andi1 as write_andi1
from .exports.submissions import write_andi2 as write_andi2
from .readers.reading import read_tracks as read_tracks
from .readers.sources import list_movies as list_movies
from .units import Units as Units
