// A reporter for node's test runner: one JSON line for each test.
module.exports = async function* report(events) {
  const open = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") {
      open.set(data.file, [...(open.get(data.file) ?? []).slice(0, data.nesting), data.name]);
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const isFile = data.file === data.name || data.file?.endsWith(`/${data.name}`);
    const container = isFile || data.details?.type === "suite";
    // A suite or a file counts only when it fails by itself, as on a syntax error.
    if (container && (!error || error.failureType === "subtestsFailed")) continue;
    const cause = error?.cause ?? error;
    yield `${JSON.stringify({
      file: data.file ?? null,
      line: data.line ?? null,
      path: [...(open.get(data.file) ?? []).slice(0, data.nesting), data.name],
      status: data.skip || data.todo ? "skipped" : error ? "failed" : "passed",
      details: error ? String(cause?.stack ?? cause) : "",
    })}\n`;
  }
};
