from .drift import handle_drift as handle_drift
