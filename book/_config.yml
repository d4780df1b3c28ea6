title: mlirlab
author: The mlirlab contributors
copyright: "2026"
only_build_toc_files: false

execute:
  execute_notebooks: force
  run_in_temp: true
  timeout: 300
  stderr_output: error

parse:
  # No dollarmath: it would load MathJax from another host.
  myst_enable_extensions: [attrs_block, colon_fence, deflist]

html:
  favicon: _static/icon.svg
  use_multitoc_numbering: false

latex:
  use_jupyterbook_latex: false

sphinx:
  config:
    # Jupyter Book's own list, without those that we do not use: sphinx_thebe puts a broken script on each page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments  # switched off, but Jupyter Book always sets its option, which must then be known
      - sphinx_external_toc
      - sphinx_book_theme
      - book.tools.extension
    html_context:
      default_mode: auto
    myst_heading_anchors: 3
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    # Widgets arrive as plain HTML, so neither their mime type nor the ipywidgets scripts are needed.
    nb_mime_priority_overrides:
      - [html, application/vnd.jupyter.widget-view+json, null]
    nb_ipywidgets_js: {}
    html_show_copyright: false
    html_title: mlirlab
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
      use_fullscreen_button: false
      home_page_in_toc: true
      navigation_with_keys: false
      logo:
        text: mlirlab
