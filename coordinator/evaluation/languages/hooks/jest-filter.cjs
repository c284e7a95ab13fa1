// Jest's `--filter`. Jest 30 wants paths, earlier versions want objects, and each ignores the other.
const isUnneeded = require("./unneeded.cjs");

module.exports = async (files) => ({
  filtered: files.filter((file) => !isUnneeded(file)).flatMap((test) => [test, { test }]),
});
