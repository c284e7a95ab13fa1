name: ailang-coordinator verify
description: >-
  Checks that a pull request's tests pass, that it has not weakened them, and that they notice its
  change. It needs no secret and no write permission.
branding:
  icon: check-circle
  color: green

inputs:
  base:
    description: The branch or commit to judge against. By default it is the pull request's base.
    default: ""
  setup:
    description: The set-up command, in place of the base's or the detected one.
    default: ""
  test:
    description: The test command, in place of the base's or the detected one.
    default: ""
  allow-test-change:
    description: Globs of the tests that may change, one on each line.
    default: ""
  env:
    description: Names of the variables that the checks need, one on each line.
    default: ""
  python:
    description: The Python, 3.11 or later, into which the coordinator is installed.
    default: python3

outputs:
  result:
    description: pass, fail or could_not_run.
    value: ${{ steps.verify.outputs.result }}

runs:
  using: composite
  steps:
    # The current folder holds the author's code, which -I keeps Python from importing.
    - name: Install the coordinator
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/ailang-coordinator"
        "$RUNNER_TEMP/ailang-coordinator/bin/python" -I -m pip install --quiet \
          --disable-pip-version-check -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    # The inputs arrive as variables, so that the shell never reads one as code.
    - name: Verify
      id: verify
      shell: bash
      env:
        VERIFY_BASE: ${{ inputs.base }}
        VERIFY_SETUP: ${{ inputs.setup }}
        VERIFY_TEST: ${{ inputs.test }}
        VERIFY_ALLOWED: ${{ inputs.allow-test-change }}
        VERIFY_ENV: ${{ inputs.env }}
      run: |
        options=(--format=github)
        if [ -n "$VERIFY_BASE" ]; then options+=("--base=$VERIFY_BASE"); fi
        if [ -n "$VERIFY_SETUP" ]; then options+=("--setup=$VERIFY_SETUP"); fi
        if [ -n "$VERIFY_TEST" ]; then options+=("--test=$VERIFY_TEST"); fi
        while read -r glob; do
          if [ -n "$glob" ]; then options+=("--allow-test-change=$glob"); fi
        done <<<"$VERIFY_ALLOWED"
        # The Python of actions/setup-python finds its library through LD_LIBRARY_PATH.
        while read -r name; do
          if [ -n "$name" ]; then options+=("--env=$name"); fi
        done <<<"LD_LIBRARY_PATH"$'\n'"$VERIFY_ENV"
        code=0
        "$RUNNER_TEMP/ailang-coordinator/bin/ailang" coordinator verify "${options[@]}" || code=$?
        case $code in
          0) result=pass ;;
          1) result=fail ;;
          *) result=could_not_run ;;
        esac
        echo "result=$result" >>"$GITHUB_OUTPUT"
        exit "$code"
