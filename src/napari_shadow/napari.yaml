name: napari-shadow
display_name: Shadows
categories: [Segmentation, Image Processing]
contributions:
  commands:
    - id: napari-shadow.detect
      title: Detect shadows
      python_name: napari_shadow.plugin.detect:DetectWidget
    - id: napari-shadow.remove
      title: Remove shadows
      python_name: napari_shadow.plugin.remove:RemoveWidget
    - id: napari-shadow.segment
      title: Segment regions
      python_name: napari_shadow.plugin.segment:SegmentWidget
    - id: napari-shadow.chromaticity
      title: Chromaticity MRF
      python_name: napari_shadow.plugin.chromaticity:ChromaticityWidget
    - id: napari-shadow.train
      title: Train model
      python_name: napari_shadow.plugin.train:TrainWidget
    - id: napari-shadow.compare
      title: Compare detectors
      python_name: napari_shadow.plugin.compare:CompareWidget
    - id: napari-shadow.folder
      title: Process folder
      python_name: napari_shadow.plugin.folder:FolderWidget
    - id: napari-shadow.plots
      title: Measure plots
      python_name: napari_shadow.plugin.measure:MeasureWidget
    - id: napari-shadow.read_camera
      title: Open a camera RAW or HEIC photo
      python_name: napari_shadow.plugin.saved_work:get_camera_reader
    - id: napari-shadow.read_work
      title: Open saved work
      python_name: napari_shadow.plugin.saved_work:get_reader
    - id: napari-shadow.write_work
      title: Save work
      python_name: napari_shadow.plugin.saved_work:write_layers
    - id: napari-shadow.write_mask
      title: Save a mask as PNG
      python_name: napari_shadow.plugin.saved_work:write_mask
    - id: napari-shadow.coffee
      title: Open the coffee photo
      python_name: napari_shadow.plugin.samples:coffee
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
    - command: napari-shadow.chromaticity
      display_name: Chromaticity MRF
    - command: napari-shadow.train
      display_name: Train model
    - command: napari-shadow.compare
      display_name: Compare detectors
    - command: napari-shadow.folder
      display_name: Process folder
    - command: napari-shadow.plots
      display_name: Measure plots
  readers:
    - command: napari-shadow.read_camera
      filename_patterns:
        ["*.arw", "*.cr2", "*.cr3", "*.dng", "*.heic", "*.heif",
         "*.nef", "*.orf", "*.pef", "*.raf", "*.rw2", "*.srw"]
    - command: napari-shadow.read_work
      filename_patterns: ["*.shadow"]
  writers:
    - command: napari-shadow.write_work
      display_name: Shadow work
      layer_types: ["image+", "labels*", "points*"]
      filename_extensions: [".shadow"]
    - command: napari-shadow.write_mask
      display_name: Shadow mask (0/255)
      layer_types: ["labels"]
      filename_extensions: [".png"]
  sample_data:
    - command: napari-shadow.coffee
      key: coffee
      display_name: Coffee (photo)
    - command: napari-shadow.yard
      key: yard
      display_name: Yard (rendered, with its true shadows)
