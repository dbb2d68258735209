-- Arguments: a file of "USER<tab>HEADER" lines, the header's name, and the response count at which
-- to stop (0 for no limit). Sends the lines in order, validates every response, and prints one line
-- of JSON.
--
-- The file is read incrementally, so that wrk does the same work for any number of sessions.
local threads, in_flight, response_count = {}, {}, 0
local file, request_prefix, response_limit
wrong_count = 0 -- Global, so that done() can read it from the thread.

function setup(thread)
    threads[#threads + 1] = thread
end

function init(args)
    file, response_limit = assert(io.open(args[1])), tonumber(args[3])
    request_prefix = string.format(
        "GET %s HTTP/1.1\r\nHost: %s\r\n%s: ", wrk.path, wrk.headers.Host, args[2])
end

function request()
    local line = file:read()
    if not line then
        file:seek("set")
        line = file:read()
    end
    local tab = line:find("\t", 1, true)
    local user = line:sub(1, tab - 1)
    in_flight[user] = (in_flight[user] or 0) + 1
    return request_prefix .. line:sub(tab + 1) .. "\r\n\r\n"
end

-- wrk does not match responses to requests, so X-User must name a user with a request in flight.
function response(status, headers)
    local user = headers["X-User"]
    local pending_count = user and in_flight[user]
    if status == 200 and pending_count then
        in_flight[user] = pending_count > 1 and pending_count - 1 or nil
    else
        wrong_count = wrong_count + 1
    end
    response_count = response_count + 1
    if response_count == response_limit then
        print(string.format(
            '{"requests":%d,"wrong":%d,"socket_errors":0}', response_count, wrong_count))
        os.exit(0)
    end
end

function done(summary, latency)
    local errors = summary.errors
    print(string.format(
        '{"requests":%d,"seconds":%f,"p50_us":%d,"p99_us":%d,"max_us":%d,"wrong":%d,"socket_errors":%d}',
        summary.requests, summary.duration / 1e6, latency:percentile(50), latency:percentile(99),
        latency.max, threads[1]:get("wrong_count"),
        errors.connect + errors.read + errors.write + errors.timeout))
end
