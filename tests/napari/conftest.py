import numpy as np
import pandas as pd
import pytest

SIZE, N_FRAMES, N_TRACKS = 96, 40, 12


@pytest.fixture(scope="session")
def truth():
    """Spots in pixels that stay apart. Odd ones move, and even ones hardly do."""
    rng, track = np.random.default_rng(0), np.arange(N_TRACKS)
    steps = rng.normal(size=(N_TRACKS, N_FRAMES, 2)) * np.where(track % 2, 0.6, 0.03)[:, None, None]
    places = np.column_stack([12 + 24 * (track % 4), 16 + 28 * (track // 4)])[:, None] + steps.cumsum(axis=1)
    x, y = (places + rng.normal(0, 0.08, places.shape)).reshape(-1, 2).T
    names = np.repeat([f"<b>{number}" for number in track], N_FRAMES)
    return pd.DataFrame({"track": names, "frame": np.tile(range(N_FRAMES), N_TRACKS), "x": x, "y": y})


@pytest.fixture(scope="session")
def movie(truth):
    rows, columns = (
        np.exp(-((np.arange(SIZE) - truth[[axis]].to_numpy()) ** 2) / 3).reshape(N_TRACKS, N_FRAMES, SIZE)
        for axis in "yx"
    )
    return np.random.default_rng(0).poisson(20 + 150 * np.einsum("nty,ntx->tyx", rows, columns)).astype(np.uint16)


@pytest.fixture
def track_file(tmp_path, truth):
    truth.to_csv(tmp_path / "cell.csv", index=False)
    return tmp_path / "cell.csv"
