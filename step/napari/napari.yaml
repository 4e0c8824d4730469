name: step-diffusion
display_name: STEP
categories: [Measurement, Visualization]
contributions:
  commands:
    - id: step-diffusion.read
      title: Open tracks or a saved result
      python_name: step.napari.layers:get_reader
    - id: step-diffusion.widget
      title: Analyse motion
      python_name: step.napari.widget:Widget
  readers:
    - command: step-diffusion.read
      accepts_directories: true
      filename_patterns:
        ["*.csv", "*.tsv", "*.txt", "*.dat", "*.xml", "*.mat", "*.parquet", "*.pq", "*.xlsx", "*.xlsm", "*.xls", "*.ods",
         "*.trc", "*.mdf", "*.h5", "*.hdf5", "*.gz", "*.bz2", "*.xz", "*.json", "*.html"]
  widgets:
    - command: step-diffusion.widget
      display_name: Analyse motion
