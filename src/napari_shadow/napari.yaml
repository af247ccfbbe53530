name: napari-shadow
display_name: Shadows
categories: [Segmentation, Image Processing]
contributions:
  commands:
    - id: napari-shadow.detect
      title: Detect shadows
      python_name: napari_shadow.plugin.widgets:DetectWidget
    - id: napari-shadow.remove
      title: Remove shadows
      python_name: napari_shadow.plugin.widgets:RemoveWidget
    - id: napari-shadow.segment
      title: Segment regions
      python_name: napari_shadow.plugin.widgets:SegmentWidget
    - id: napari-shadow.chromaticity
      title: Chromaticity MRF
      python_name: napari_shadow.plugin.widgets:ChromaticityWidget
    - id: napari-shadow.train
      title: Train model
      python_name: napari_shadow.plugin.widgets:TrainWidget
    - id: napari-shadow.compare
      title: Compare detectors
      python_name: napari_shadow.plugin.widgets:CompareWidget
    - id: napari-shadow.folder
      title: Process folder
      python_name: napari_shadow.plugin.widgets:FolderWidget
    - id: napari-shadow.plots
      title: Measure plots
      python_name: napari_shadow.plugin.widgets:MeasureWidget
    - id: napari-shadow.read_camera
      title: Open a camera RAW, HEIC, AVIF or JPEG XL photo
      python_name: napari_shadow.plugin.file_types:get_camera_reader
    - id: napari-shadow.read_work
      title: Open saved work
      python_name: napari_shadow.plugin.file_types:get_work_reader
    - id: napari-shadow.read_plots
      title: Lay plots on the open photo
      python_name: napari_shadow.plugin.plot_layers:get_plots_reader
    - id: napari-shadow.write_work
      title: Save work
      python_name: napari_shadow.plugin.file_types:write_work
    - id: napari-shadow.write_mask
      title: Save a mask as PNG
      python_name: napari_shadow.plugin.file_types:write_mask
    - id: napari-shadow.town
      title: Open the rendered town
      python_name: napari_shadow.plugin.samples:town
    - id: napari-shadow.orchard
      title: Open the rendered orchard
      python_name: napari_shadow.plugin.samples:orchard
    - id: napari-shadow.yard
      title: Open the rendered yard
      python_name: napari_shadow.plugin.samples:yard
  widgets:
    - command: napari-shadow.detect
      display_name: Detect shadows
    - command: napari-shadow.remove
      display_name: Remove shadows
    - command: napari-shadow.segment
      display_name: Segment regions
      tabify: true
    - command: napari-shadow.chromaticity
      display_name: Chromaticity MRF
      tabify: true
    - command: napari-shadow.train
      display_name: Train model
      tabify: true
    - command: napari-shadow.compare
      display_name: Compare detectors
      tabify: true
    - command: napari-shadow.folder
      display_name: Process folder
      tabify: true
    - command: napari-shadow.plots
      display_name: Measure plots
      tabify: true
  readers:
    - command: napari-shadow.read_camera
      # A suffix that napari claims too, as it does most RAW ones, would make it ask every time.
      filename_patterns: ["*.avif", "*.cr3", "*.heic", "*.heif", "*.jxl"]
    - command: napari-shadow.read_work
      filename_patterns: ["*.shadow"]
    - command: napari-shadow.read_plots
      filename_patterns: ["*.geojson", "*.gpkg", "*.shp"]
  # npe2 takes the writer with the fewest layer types for the default. The optional types, which
  # these refuse, are listed to keep them behind napari's writers and other plugins'.
  writers:
    - command: napari-shadow.write_work
      display_name: Shadow work
      layer_types: ["image+", "labels*", "points*", "surface?", "tracks?", "vectors?"]
      filename_extensions: [".shadow"]
    - command: napari-shadow.write_mask
      display_name: Shadow mask (0/255)
      layer_types: ["labels", "points?", "shapes?", "surface?", "tracks?", "vectors?"]
      filename_extensions: [".png"]
  sample_data:
    - command: napari-shadow.town
      key: town
      display_name: Town from the air (rendered)
    - command: napari-shadow.orchard
      key: orchard
      display_name: Orchard from a drone (rendered)
    - command: napari-shadow.yard
      key: yard
      display_name: Yard (rendered, with its true shadows)
