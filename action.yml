name: greensand
description: Turn a spec into a tested project, update it when the spec changes, or verify it.
branding:
  icon: check-circle
  color: green

inputs:
  spec:
    description: The spec's files or folders, one to a line.
    required: true
  out:
    description: A new folder for the project.
    default: greensand-out
  update:
    description: A project to update in place to this whole spec. It is built there if it is absent.
  git:
    description: If `true`, a green run is committed on a new branch. Nothing is pushed.
  model:
    description: A litellm name. By default greensand.toml decides, or the key that is set.
  api-base:
    description: The model's endpoint.
  tests:
    description: Your own tests, which no role can change.
  from:
    description: An existing project to change a copy of.
  project:
    description: A project to verify against the spec. Nothing is built.
  base:
    description: With `project`, a trusted copy of it to take the record and its tests from.
  max-cost:
    description: Dollars for the whole run.
  max-tokens:
    description: Tokens for the whole run.
  max-time:
    description: Working time, such as 20m.
  artifact:
    description: The name under which the folder is uploaded. Empty uploads nothing.
    default: greensand

outputs:
  status:
    description: passed, failed, invalid, budget, provider_error, sandbox_error, review or interrupted.
    value: ${{ steps.build.outputs.status }}
  result:
    description: The file that holds the result as JSON.
    value: ${{ steps.build.outputs.result }}
  folder:
    description: The folder that holds the run. For an update that is not green, it is beside the project.
    value: ${{ steps.build.outputs.folder }}
  branch:
    description: With `git`, the new branch.
    value: ${{ steps.build.outputs.branch }}

runs:
  using: composite
  steps:
    - name: Install greensand
      shell: bash
      run: |
        uv=$("$GITHUB_ACTION_PATH/scripts/find-uv")
        UV_PROJECT_ENVIRONMENT="$RUNNER_TEMP/greensand" \
          "$uv" sync --quiet --frozen --no-dev --project "$GITHUB_ACTION_PATH"

    - name: Run greensand
      id: build
      shell: bash
      # Inputs arrive as variables, so that the shell never reads a file's name as code.
      env:
        INPUT_SPEC: ${{ inputs.spec }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_UPDATE: ${{ inputs.update }}
        INPUT_GIT: ${{ inputs.git }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_API_BASE: ${{ inputs.api-base }}
        INPUT_TESTS: ${{ inputs.tests }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
      run: |
        bin=$RUNNER_TEMP/greensand/bin
        result=$(mktemp "$RUNNER_TEMP/result.XXXXXX")
        code=0
        paths=()
        if [ -n "$INPUT_PROJECT" ]; then
          command=(verify --project "$INPUT_PROJECT" --out "$INPUT_OUT")
        elif [ -e "$INPUT_UPDATE" ]; then
          command=(update --as whole)
          paths=("$INPUT_UPDATE")
        else
          command=(build --out "${INPUT_UPDATE:-$INPUT_OUT}")
        fi
        [ "$INPUT_GIT" != true ] || command+=(--git)
        while IFS= read -r path; do
          [ -z "$path" ] || paths+=("$path")
        done <<<"$INPUT_SPEC"
        "$bin/greensand" "${command[@]}" --json \
          ${INPUT_BASE:+--base "$INPUT_BASE"} \
          ${INPUT_MODEL:+--model "$INPUT_MODEL"} \
          ${INPUT_API_BASE:+--api-base "$INPUT_API_BASE"} \
          ${INPUT_TESTS:+--tests "$INPUT_TESTS"} \
          ${INPUT_FROM:+--from "$INPUT_FROM"} \
          ${INPUT_MAX_COST:+--max-cost "$INPUT_MAX_COST"} \
          ${INPUT_MAX_TOKENS:+--max-tokens "$INPUT_MAX_TOKENS"} \
          ${INPUT_MAX_TIME:+--max-time "$INPUT_MAX_TIME"} \
          -- "${paths[@]}" >"$result" || code=$?
        "$bin/python" -I - "$result" >>"$GITHUB_OUTPUT" <<'END'
        import json, sys
        run = json.load(open(sys.argv[1]))
        branch = (run.get("git") or {}).get("branch", "")
        outputs = dict(status=run["status"], result=sys.argv[1], folder=run.get("out", ""), branch=branch)
        for name, value in outputs.items():
            print(f"{name}={value}".replace("\n", " "))
        END
        exit "$code"

    - name: Upload the project and its report
      # After `invalid`, the folder may be one of the user's that greensand refused to write to.
      if: always() && inputs.artifact != '' && steps.build.outputs.folder != '' && steps.build.outputs.status != 'invalid'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        # A repository's settings can hold the job's token.
        path: |
          ${{ steps.build.outputs.folder }}
          !${{ steps.build.outputs.folder }}/.git
        include-hidden-files: true
        if-no-files-found: ignore
