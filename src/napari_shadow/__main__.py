from napari_shadow.cli.main import main

main()
