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
  sample_data:
    - command: napari-shadow.coffee
      key: coffee
      display_name: Coffee (photo)
    - command: napari-shadow.yard
      key: yard
      display_name: Yard (rendered, with its true shadows)
