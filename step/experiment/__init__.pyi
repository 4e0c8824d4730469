from .camera import Camera as Camera
from .drift import handle_drift as handle_drift
from .experiment import Experiment as Experiment
from .experiment import prepare as prepare
