# For each spec that a pull request changes, specs/NAME.md or the folder specs/NAME/, this updates
# projects/NAME, or builds it if it is not there. The result is kept as an artifact.
# Save this as .github/workflows/specs.yml, and add your provider's key as a secret.
name: Follow changed specs

on:
  pull_request:
    paths: ["specs/**"]

permissions:
  contents: read

# A newer push stops the builds of an older one, and what they would still spend.
concurrency:
  group: specs-${{ github.ref }}
  cancel-in-progress: true

jobs:
  changed:
    runs-on: ubuntu-latest
    outputs:
      specs: ${{ steps.list.outputs.specs }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
      - id: list
        shell: bash
        env:
          # GitHub gives no secrets to a pull request from a fork, or to one of Dependabot's.
          NO_SECRETS: ${{ github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]' }}
        run: |
          if [ "$NO_SECRETS" = true ]; then
            reason="No spec was built: a pull request from a fork or from Dependabot cannot read the provider's key. To build it, push its commits to a branch of this repository."
            echo "::notice::$reason"
            echo "$reason" >>"$GITHUB_STEP_SUMMARY"
            echo "specs=[]" >>"$GITHUB_OUTPUT"
            exit 0
          fi
          # HEAD is the pull request's merge commit, so its first parent is the base.
          git diff -z --name-only --no-renames HEAD^ HEAD -- specs/ >"$RUNNER_TEMP/changed"
          git ls-tree -rz --name-only HEAD -- specs/ >"$RUNNER_TEMP/present"
          specs=$(jq -nc --rawfile changed "$RUNNER_TEMP/changed" --rawfile present "$RUNNER_TEMP/present" '
            def specs: [split("\u0000")[] | select(. != "specs/README.md")
              | capture("^(?<path>specs/(?<name>[^./\n][^/\n]*?)(/|\\.md$))")] | unique;
            ($changed | specs | map(.name)) as $names
            | $present | specs | map(select(.name | IN($names[]))) | group_by(.name)
            | map({
                paths: map(.path) | join("\n"),
                project: "projects/\(.[0].name)",
                name: .[0].name | gsub("[^A-Za-z0-9]+"; "-")
              })')
          echo "specs=$specs" >>"$GITHUB_OUTPUT"

  build:
    needs: changed
    if: needs.changed.outputs.specs != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        spec: ${{ fromJSON(needs.changed.outputs.specs) }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Name the repository that holds your copy of greensand, and pin a commit.
      - uses: YOUR_ORG/greensand@main
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          spec: ${{ matrix.spec.paths }}
          update: ${{ matrix.spec.project }}
          artifact: ${{ matrix.spec.name }}-${{ strategy.job-index }}
          max-cost: 2
          max-time: 20m
