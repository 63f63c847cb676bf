# Copy this to .github/workflows/ in your agent's repository, and set the repository variable
# SECONDEAR_PACKAGE to what pip should install: secondear's git URL with a tag, or a wheel.
name: Check the agent

on:
  pull_request:
  workflow_dispatch:
    inputs:
      baseline:
        description: The version that is live
        required: true
      candidate:
        description: The version to release
        required: true

permissions:
  contents: read

env:
  SECONDEAR_PACKAGE: ${{ vars.SECONDEAR_PACKAGE }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "${SECONDEAR_PACKAGE:?Set this repository variable}"
      - name: Play the suite against the agent
        run: secondear test suite.toml --agent python:agent.py:agent --trials 3 --junit test.xml --markdown test.md
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # only if your agent or a judge needs it
      - if: ${{ !cancelled() && hashFiles('test.md') != '' }}
        run: cat test.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: test
          path: test.xml

  gate:
    if: github.event_name == 'workflow_dispatch'
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "${SECONDEAR_PACKAGE:?Set this repository variable}"
      # Add a step here that puts both versions' conversations, or a sheet of their results, in runs/.
      - name: Compare the two versions # hold (exit 1) and inconclusive (exit 3) both fail the job
        run: secondear gate runs/ --baseline "$BASELINE" --candidate "$CANDIDATE" --junit gate.xml --markdown gate.md
        env:
          BASELINE: ${{ inputs.baseline }}
          CANDIDATE: ${{ inputs.candidate }}
      - if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: gate
          path: gate.xml
