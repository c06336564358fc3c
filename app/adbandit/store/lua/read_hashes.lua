#!lua flags=no-writes
-- Reads a few milliseconds' worth of the hashes in KEYS, the first from the cursor ARGV[1] on.
-- Returns the cursor in the last hash that it reached, and a JSON page for each hash so far.
-- An impression counter brings the rest of its row, so a row never has more clicks than that.
local cursor, match = ARGV[1], ARGV[2]
local CHUNK, ROW = 500, {'v', 'c', 's'}

local pages, work = {}, 0
for index, key in ipairs(KEYS) do
  local found, fields = nil, {}
  cursor, found = unpack(redis.call('HSCAN', key, cursor, 'MATCH', match, 'COUNT', CHUNK))
  for at = 1, #found, 2 do
    fields[found[at]] = found[at + 1]
    local row = string.match(found[at], '^(.*:)i$')
    if row then
      local counts = redis.call('HMGET', key, row .. ROW[1], row .. ROW[2], row .. ROW[3])
      for column, metric in ipairs(ROW) do
        fields[row .. metric] = counts[column] or nil
      end
    end
  end
  pages[index] = {fields, redis.call('PEXPIRETIME', key)}
  work = work + redis.call('HLEN', key)
  if cursor ~= '0' or work >= CHUNK then
    break
  end
end
return {cursor, cjson.encode(pages)}
