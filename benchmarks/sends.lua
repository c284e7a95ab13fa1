-- For wrk. Arguments: the token, the body, a file for the replies, and a prefix for idempotency keys.
local replies, prefix, fixed
local sent = 0

function init(args)
  wrk.method, wrk.body = "POST", args[2]
  wrk.headers["Authorization"] = "Bearer " .. args[1]
  wrk.headers["Content-Type"] = "application/json"
  replies, prefix, fixed = io.open(args[3], "a"), args[4], wrk.format()
end

function request()
  if prefix == "" then return fixed end
  sent = sent + 1
  wrk.headers["Idempotency-Key"] = prefix .. sent
  return wrk.format()
end

function response(status, headers, body)
  local id = body:match('^{"id":"([^"]+)"')
  if id then
    replies:write(id, "\n")
    replies:flush()
  end
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests": %d, "seconds": %f, "errors": %d, "p99": %f}',
    summary.requests, summary.duration / 1e6,
    e.connect + e.read + e.write + e.status + e.timeout, latency:percentile(99) / 1e6))
end
