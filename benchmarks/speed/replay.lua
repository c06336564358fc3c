-- For wrk: sends the NUL-separated requests of one file in turn. Given a second file, it writes
-- there the token of every ad that it is served.
local requests, sent = {}, 0

function init(files)
  for text in io.open(files[1], 'rb'):read('*a'):gmatch('[^%z]+') do
    requests[#requests + 1] = text
  end
  if files[2] then
    tokens = io.open(files[2], 'w')
    tokens:setvbuf('line')
  else
    response = nil -- wrk is quicker when nobody reads the answers.
  end
end

function request()
  sent = sent + 1
  return requests[(sent - 1) % #requests + 1]
end

function response(_, _, body)
  for token in body:gmatch('"token":"([^"]+)"') do
    tokens:write(token, '\n')
  end
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, summary.duration, failed)
end
