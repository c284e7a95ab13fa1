// With `--bail`, Jest exits before it writes its results. This reporter writes them in its place.
const { writeFileSync } = require("node:fs");

module.exports = class {
  onRunComplete(_, run) {
    const testResults = run.testResults.map((file) => ({
      name: file.testFilePath,
      status: file.failureMessage ? "failed" : "passed",
      message: file.failureMessage ?? "",
      assertionResults: file.testResults.map(({ failureDetails, ...test }) => test),
    }));
    writeFileSync(process.env.AILANG_TEST_JEST_RESULTS, JSON.stringify({ testResults }));
  }
};
