rules:
  imports:
    prefer-package-imports:
      ignore-import-paths: [data.regogate.coding.lists]
    unresolved-import:
      except-imports: [data.regogate.coding.lists]
    unresolved-reference:
      # Regal does not read data files.
      except-paths: [data.regogate.settings*, data.regogate.settings.**, data.regogate.coding.lists.**]
  performance:
    with-outside-test-context:
      ignore:
        files: ["*_test.rego"] # Helper functions of tests.
  style:
    external-reference:
      ignore:
        files: ["*_test.rego", "**/coding/clear.rego"] # Its functions take a command's index.
