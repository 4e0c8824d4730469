from .angles import JumpAngles as JumpAngles
from .angles import jump_angles as jump_angles
from .maps import DiffusionMap as DiffusionMap
from .maps import diffusion_map as diffusion_map
from .regions import compare_regions as compare_regions
from .residence import ResidenceTimes as ResidenceTimes
from .residence import residence_times as residence_times
from .simulation import simulate_binding as simulate_binding
