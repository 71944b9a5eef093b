site_name: parsimon
site_dir: build/site
use_directory_urls: false
exclude_docs: hooks/
theme:
  name: material
  font: false
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            docstring_section_style: list
            extensions: [docs/hooks/docstrings.py]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
validation:
  anchors: warn
nav:
  - index.md
  - select.md
  - tables.md
  - command-line.md
  - Methods:
      - estimators.md
      - penalized.md
      - relatives.md
      - families.md
      - subsets.md
      - greedy.md
      - inference.md
      - reduction.md
      - lags.md
      - plots.md
  - large-data.md
  - migrating.md
  - benchmarks.md
  - calibration.md
  - reference.md
  - architecture.md
  - contributing.md
