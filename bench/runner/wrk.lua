-- wrk -s wrk.lua URL -- DEPTH [BODY_FILE]: pipelines DEPTH requests, and ends its output with a line of JSON.

function init(arguments)
  if arguments[2] then
    wrk.method = "POST"
    wrk.body = assert(io.open(arguments[2], "rb")):read("*a")
  end
  -- wrk builds the request once if the script has no request(), so it is replaced only here.
  local batch = wrk.format():rep(tonumber(arguments[1]))
  if tonumber(arguments[1]) > 1 then
    request = function() return batch end
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"responses": %d, "seconds": %f, "p99_ms": %f, "errors": %d}',
    summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
