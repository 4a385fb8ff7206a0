site_name: mmlvision
site_description: Lines, circles and ellipses in pictures, and planes and spheres in point sets, with nothing to tune
strict: true

theme:
  name: readthedocs
  highlightjs: false

nav:
  - Start: index.md
  - Guide:
      - Pictures: pictures.md
      - Measuring jobs: measuring.md
      - Point sets: points.md
      - Estimators: estimators.md
      - Results: results.md
      - Files: files.md
      - The command: command.md
      - Batches and deployment: deploying.md
      - Moving from Hough and RANSAC: migrating.md
  - Reference:
      - API: api.md
      - The method: method.md
      - How pictures are searched: picture-method.md
      - How point sets are searched: point-method.md
      - Architecture: architecture.md
      - Limits: limits.md
      - Benchmarks: benchmarks.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
