# Validates each pull request, and comments with what it will do. No cluster is dialled.
#
# A pull request is untrusted: its text reaches scripts only as files and variables,
# and the one job that can write never checks it out.
name: exclave

on:
  pull_request:

permissions: {}

concurrency:
  group: exclave-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    env:
      FLEET_PATH: [[ scalar .Path ]]
    steps:
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install Exclave
        run: go install github.com/exclave-dev/exclave/cmd/exclave@[[ .Version ]]
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The plan needs the base commit.
          persist-credentials: false
      - name: Validate
        run: exclave validate --path="$FLEET_PATH" -o github
      - name: Plan
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          exclave plan --path="$FLEET_PATH" --base="$BASE" -o markdown > "$RUNNER_TEMP/plan.md"
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}/plan.md
          retention-days: 1
          overwrite: true

  comment:
    needs: plan
    # A fork's token cannot comment. Its plan is in the summary of the run.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: plan
      - name: Post the plan, in place of the last one
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          { echo '<!-- exclave -->'; cat plan.md; } > comment.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- exclave -->"))) | .id' | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$issues/comments/$earlier" --field body=@comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@comment.md
          fi
