from .folders import write_folder as write_folder
from .result import Result as Result
from .result import load_result as load_result
