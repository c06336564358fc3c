#!lua flags=no-writes
-- Reads a few milliseconds' worth of the hashes in KEYS, the first from the cursor ARGV[1] on.
-- Returns the cursor in the last hash that it reached, and a JSON page for each hash so far.
-- ARGV[3] onwards are the letters of the metrics, if the fields form rows. A field then brings the
-- rest of its row, so that a row never has more clicks than impressions.
local cursor, match, metrics = ARGV[1], ARGV[2], {unpack(ARGV, 3)}
local CHUNK = 500

local function read_row(key, row, fields)
  local names = {}
  for column, metric in ipairs(metrics) do
    names[column] = row .. metric
  end
  for column, count in ipairs(redis.call('HMGET', key, unpack(names))) do
    fields[names[column]] = count or nil
  end
end

local pages, work = {}, 0
for index, key in ipairs(KEYS) do
  local found, fields, is_first = nil, {}, cursor == '0'
  cursor, found = unpack(redis.call('HSCAN', key, cursor, 'MATCH', match, 'COUNT', CHUNK))
  local is_whole = is_first and cursor == '0'
  for at = 1, #found, 2 do
    if #metrics > 0 and not is_whole and not fields[found[at]] then
      read_row(key, found[at]:sub(1, -2), fields)
    end
    fields[found[at]] = found[at + 1]
  end
  pages[index] = {fields, redis.call('PEXPIRETIME', key)}
  work = work + redis.call('HLEN', key)
  if cursor ~= '0' or work >= CHUNK then
    break
  end
end
return {cursor, cjson.encode(pages)}
