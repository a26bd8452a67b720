rules:
  imports:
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
        files: ["*_test.rego"]
