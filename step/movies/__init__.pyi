from .joining import link_spots as link_spots
from .opening import open_movie as open_movie
from .rendering import Microscope as Microscope
from .rendering import Scene as Scene
from .rendering import simulate_movie as simulate_movie
from .scoring import score_tracks as score_tracks
from .tracking import find_tracks as find_tracks
from .tracking import stated_calibration as stated_calibration
