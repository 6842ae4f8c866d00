name: memtrack
description: Run a command under memtrack, fail on its memory leaks, and annotate the lines that allocated them.
branding:
  icon: droplet
  color: blue

inputs:
  command:
    description: What to check, such as "make check". Bash runs it as it does a step's run. Build with -g first.
    required: true
  working-directory:
    description: Where the command runs. The other inputs' paths are relative to it.
    default: .
  baseline:
    description: A file that --write-baseline made. Only the leaks that it does not know fail the step.
    default: ""
  suppressions:
    description: Suppression files of Valgrind's or LeakSanitizer's, one a line.
    default: ""
  explain:
    description: Set to true to run the leaking tests again, and annotate the line where each leak was lost.
    default: "false"
  sarif:
    description: A path to write a SARIF report to, for github/codeql-action/upload-sarif.
    default: ""
  flags:
    description: More flags for collect run, one a line, such as --fail-on=definite. Nothing needs quoting.
    default: ""

runs:
  using: composite
  steps:
    # A Go that the job already has is left as it is. From 1.21 on, it fetches the toolchain that memtrack needs.
    - id: go
      shell: bash
      run: if ! go env GOTOOLCHAIN 2>/dev/null | grep -q .; then echo missing=true >>"$GITHUB_OUTPUT"; fi
    - if: steps.go.outputs.missing
      uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false
    # Inputs reach the script as variables. None becomes part of a shell's text.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action"'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SUPPRESSIONS: ${{ inputs.suppressions }}
        INPUT_EXPLAIN: ${{ inputs.explain }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_FLAGS: ${{ inputs.flags }}
