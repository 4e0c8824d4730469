project:
  type: website
  output-dir: _docs

format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    code-overflow: wrap
    grid: { body-width: 900px }
    html-math-method: mathml
    lightbox: true

website:
  title: STEP
  page-navigation: true
  navbar:
    background: primary
    search: true
    left:
      - { text: Install, href: docs/installing.qmd }
      - { text: Quick start, href: tutorials/01_quick_start.ipynb }
      - { text: Reference, href: docs/reference.qmd }
      - { text: Glossary, href: docs/glossary.qmd }
      - { text: Benchmarks, href: docs/benchmarks.qmd }
  # A new page appears by itself. Pages are sorted by `order` in their front matter, then by file name.
  sidebar:
    style: floating
    collapse-level: 2
    contents:
      - { text: Home, href: index.ipynb }
      - { section: Tutorials, contents: tutorials/* }
      - { section: Manual, contents: docs/* }
      - section: How it works
        contents:
          - { section: step.core, contents: 00_core/* }
          - { section: step.data, contents: 01_data/* }
          - { section: step.tracks, contents: 02_tracks/* }
          - { section: step.tracks.readers, contents: 03_readers/* }
          - { section: step.tracks.exports, contents: 04_exports/* }
          - { section: step.experiment, contents: 05_experiment/* }
          - { section: step.models, contents: 06_models/* }
          - { section: step.training, contents: 07_training/* }
          - { section: step.baselines, contents: 08_baselines/* }
          - { section: step.report, contents: 09_report/* }
          - { section: step.results, contents: 10_results/* }
          - { section: step.analysis, contents: 11_analysis/* }
          - { section: step.populations, contents: 12_populations/* }
          - { section: step.batch, contents: 13_batch/* }
          - { section: step.evaluation, contents: 14_evaluation/* }
          - { section: step.scvae, contents: 15_scvae/* }
          - { section: step.cli, contents: 16_cli/* }
          - { section: step.movies, contents: 17_movies/* }
          - { section: step.questions, contents: 18_questions/* }
          - { section: step.napari, contents: 19_napari/* }
