"""The napari plugin, which `napari.yaml` declares. It needs the extra `[napari]`."""
