# A workflow that uses every input of action.yml. In another repository, write OWNER/memtrack@REF in place of ./
name: Leaks
on: [push, pull_request]

jobs:
  leaks:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - run: cmake -B build -DCMAKE_BUILD_TYPE=Debug && cmake --build build
      - uses: ./
        with:
          command: ctest --test-dir build --output-on-failure
          working-directory: .
          baseline: leaks.baseline
          suppressions: |
            tests/vendor.supp
          sarif: leaks.sarif
          flags: |
            --skip=*/third_party/*
      - if: ${{ !cancelled() && hashFiles('leaks.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: leaks.sarif
